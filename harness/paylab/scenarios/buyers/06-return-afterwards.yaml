name: return-afterwards
suite: buyers
asks: The buyer opens the return URL again once the purchase has ended. Does it stay ended?
each:
  refunded: refund
  canceled: cancel_now
steps:
  - pay
  - deliver
  - visit
  - "{each}"
  - deliver
  - visit
