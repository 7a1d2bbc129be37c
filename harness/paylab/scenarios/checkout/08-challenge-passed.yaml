name: challenge-passed
suite: checkout
asks: A session's payment waits for 3-D Secure, which the buyer passes. Is it granted then, and not before?
sells: [checkout, subscription]
steps: [pay: {challenge: true}, pay]
meets: []
