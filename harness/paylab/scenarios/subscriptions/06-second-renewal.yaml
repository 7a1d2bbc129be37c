name: second-renewal
suite: subscriptions
asks: A subscription is renewed twice. Is each period credited?
steps: [pay, renew, renew]
meets: [disorder]
