name: delayed-success
suite: checkout
asks: A session completes with a delayed payment, which then succeeds. Is it granted then, and not before?
sells: [checkout]
steps: [pay: {processing: true}, pay]
meets: [repeats, disorder, failures, forgery]
