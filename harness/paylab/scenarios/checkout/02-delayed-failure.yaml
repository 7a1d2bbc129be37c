name: delayed-failure
suite: checkout
asks: A session completes with a delayed payment, which then fails. Is nothing granted?
sells: [checkout]
steps: [pay: {processing: true}, decline]
meets: [disorder]
