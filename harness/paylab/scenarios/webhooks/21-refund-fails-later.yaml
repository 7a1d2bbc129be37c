kind: app
name: refund-fails-later
suite: webhooks
asks: A refund goes through and then fails. Is the order paid again?
steps:
  - pay
  - deliver
  - refund
  - deliver
  - fail_refund
  - deliver
