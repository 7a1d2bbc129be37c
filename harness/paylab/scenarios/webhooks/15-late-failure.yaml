name: late-failure
suite: webhooks
asks: The first attempt's failure is first seen after the success. Does the success stand?
steps:
  - open
  - deliver
  - decline
  - pay
  - deliver: pay
  - deliver: decline
