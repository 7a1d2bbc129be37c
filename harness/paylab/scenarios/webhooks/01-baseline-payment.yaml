name: baseline-payment
suite: webhooks
asks: Does a payment whose events each arrive once, in order, leave the order paid?
steps:
  - pay
  - deliver
