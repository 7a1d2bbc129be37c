name: first-session-paid
suite: checkout
asks: An order has two sessions. The first is paid, and the second expires. Does the purchase stand?
steps: [open, open: {checkout: 2}, pay, expire: {checkout: 2}]
meets: [disorder]
