name: two-prices
suite: values
asks: Two customers subscribe to different prices. Does each get its own?
operations: [subscribe]
steps:
  - retry
  - retry: {key: caller-2, price: 2}
