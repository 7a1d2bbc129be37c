name: first-payment
suite: subscriptions
asks: A subscription is paid for the first time. Is it active, and credited once?
sells: [subscription]
steps: [pay]
meets: [repeats, disorder, failures, forgery]
