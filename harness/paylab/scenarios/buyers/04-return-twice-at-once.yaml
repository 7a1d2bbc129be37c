name: return-twice-at-once
suite: buyers
asks: The buyer comes back twice at the same instant, before the events. Is the payment applied once?
tries: 2
steps:
  - open
  - deliver
  - pay
  - visit: {copies: 2}
  - deliver
