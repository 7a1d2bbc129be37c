name: two-orders
suite: webhooks
asks: Two orders are equal in all but their ids. Is each one paid?
steps:
  - pay
  - deliver
  - pay: {order: 2}
  - deliver
