name: refund-fails-later
suite: webhooks
asks: The second of two refunds goes through and then fails. Does only the first one count?
steps:
  - pay
  - deliver
  - refund: {percent: 30}
  - deliver
  - refund
  - deliver
  - fail_refund
  - deliver
