name: two-cards
suite: values
asks: A call is lost, and one with another card comes before its retry. Is each paid with its own card?
operations: [charge]
steps:
  - call: {key: caller-1, faults: [{kind: lose-request, request: any}]}
  - call: {key: card-2, payment_method: 2, may_refuse: true}
  - retry: {key: caller-1}
