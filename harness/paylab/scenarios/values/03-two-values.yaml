name: two-values
suite: values
asks: A call is lost, and one of another amount comes before its retry. Does each move its own money?
steps:
  - call: {key: caller-1, faults: [{kind: lose-request, request: any}]}
  - call: {key: usd-1500, amount: 1500, may_refuse: true}
  - retry: {key: caller-1}
