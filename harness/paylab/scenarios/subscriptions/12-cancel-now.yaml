name: cancel-now
suite: subscriptions
asks: A subscription is cancelled at once. Does it end?
steps: [pay, cancel_now]
meets: all
