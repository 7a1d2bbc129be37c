name: trial-end
suite: subscriptions
asks: A trial ends, and the first period is paid. Is it active, and credited once?
steps: [open: {trial: true}, pay, renew]
meets: [repeats, disorder, failures, forgery]
