name: decline-then-success
suite: webhooks
asks: The first attempt fails and the second succeeds. Is the order paid?
steps:
  - decline
  - deliver
  - pay
  - deliver
