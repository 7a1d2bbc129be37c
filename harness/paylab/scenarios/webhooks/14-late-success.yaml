name: late-success
suite: webhooks
asks: The success is first seen after the refund. Does the refund stand?
steps:
  - open
  - deliver
  - pay
  - refund
  - deliver: refund
  - deliver: pay
