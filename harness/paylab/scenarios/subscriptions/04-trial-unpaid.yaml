name: trial-unpaid
suite: subscriptions
asks: A trial ends, and the first charge fails. Is it past due?
steps: [open: {trial: true}, pay, fail_renewal]
meets: []
