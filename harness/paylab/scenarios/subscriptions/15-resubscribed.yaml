name: resubscribed
suite: subscriptions
asks: A subscription is cancelled, and its buyer takes out a new one. Is that one active?
steps: [pay, cancel_now, pay: {checkout: 2}]
meets: all
