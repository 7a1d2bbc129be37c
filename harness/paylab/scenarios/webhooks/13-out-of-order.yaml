name: out-of-order
suite: webhooks
asks: A payment's events arrive newest first. Is the order paid?
steps:
  - pay
  - deliver: {reverse: true}
