name: card-on-retry
suite: values
asks: A call with another card is lost. Does its retry pay with that card?
operations: [charge]
steps:
  - call: {key: card-2, payment_method: 2, may_refuse: true, faults: [{kind: lose-request, request: any, if_unsent: skipped}]}
  - retry: {key: card-2, payment_method: 2, may_refuse: true}
