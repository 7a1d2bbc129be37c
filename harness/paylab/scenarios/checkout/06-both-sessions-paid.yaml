name: both-sessions-paid
suite: checkout
asks: An order has two sessions, and both are paid. Does its state follow from both?
sells: [checkout]
steps: [open, open: {checkout: 2}, pay, pay: {checkout: 2}]
meets: []
