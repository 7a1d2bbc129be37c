name: two-payments
suite: meaning
asks: Refunds are asked for on two payments in turn. Does each go to its own?
operations: [refund]
steps:
  - retry: {key: caller-1}
  - retry: {key: caller-2, payment: 2}
  - retry: {key: caller-3}
