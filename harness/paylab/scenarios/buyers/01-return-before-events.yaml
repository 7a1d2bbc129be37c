name: return-before-events
suite: buyers
asks: The buyer comes back twice before the events do. Is the payment applied once?
steps:
  - open
  - deliver
  - pay
  - visit
  - visit
  - deliver
