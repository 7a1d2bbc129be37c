name: two-values
suite: values
asks: A second call has another amount than the first. Does each move its own?
steps:
  - retry: {key: caller-1}
  - retry: {key: usd-1500, amount: 1500, may_refuse: true}
