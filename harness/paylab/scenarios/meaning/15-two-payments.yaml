name: two-payments
suite: meaning
asks: A refund is lost, and one on another payment comes before its retry. Does each go to its own payment?
operations: [refund]
steps:
  - call: {key: caller-1, faults: [{kind: lose-request, request: any}]}
  - retry: {key: caller-2, payment: 2}
  - retry: {key: caller-1}
