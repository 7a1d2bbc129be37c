name: replaced
suite: subscriptions
asks: A buyer takes out a new subscription, and then cancels the old one. Does the new one stay?
steps: [pay, pay: {checkout: 2}, cancel_now]
meets: [disorder]
