name: trial
suite: subscriptions
asks: A subscription begins with a trial. Is it taken for one?
steps: [open: {trial: true}, pay]
meets: [repeats, disorder, failures, forgery]
