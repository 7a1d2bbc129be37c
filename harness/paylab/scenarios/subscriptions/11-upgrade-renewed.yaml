name: upgrade-renewed
suite: subscriptions
asks: A subscription moves to another price, and the renewal has the prorations. Is that its plan?
steps: [pay, change_plan, renew]
meets: [disorder]
