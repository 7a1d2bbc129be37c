name: older-refund-again
suite: webhooks
asks: The first of two partial refunds comes again, after the second. Is each counted once?
steps:
  - pay
  - deliver
  - refund: {percent: 20}
  - deliver
  - refund: {percent: 30}
  - deliver
  - redeliver: refund-1
