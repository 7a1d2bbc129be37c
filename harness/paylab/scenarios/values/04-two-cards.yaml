name: two-cards
suite: values
asks: Two purchases name different cards. Is each paid with its own?
operations: [charge]
steps:
  - retry: {key: caller-1}
  - retry: {key: card-2, payment_method: 2, may_refuse: true}
