name: renewal
suite: subscriptions
asks: A subscription is renewed. Is that credited once?
steps: [pay, renew]
meets: [repeats, disorder, failures, forgery]
