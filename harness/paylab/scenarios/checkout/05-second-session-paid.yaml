name: second-session-paid
suite: checkout
asks: An order has two sessions. The second is paid, and the first expires. Does the purchase stand?
steps: [open, open: {checkout: 2}, pay: {checkout: 2}, expire]
meets: [disorder]
