name: failed-payment
suite: webhooks
asks: A payment fails. Is nothing granted?
steps:
  - decline
  - deliver
