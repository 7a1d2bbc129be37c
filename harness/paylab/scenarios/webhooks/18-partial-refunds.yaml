name: partial-refunds
suite: webhooks
asks: Two equal partial refunds, and then the rest. Is each one counted, once?
steps:
  - pay
  - deliver
  - refund: {percent: 30}
  - deliver
  - refund: {percent: 30}
  - deliver
  - refund
  - deliver
