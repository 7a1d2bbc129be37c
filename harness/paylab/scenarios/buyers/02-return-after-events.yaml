name: return-after-events
suite: buyers
asks: The buyer comes back after the events, and reloads the page. Is the payment applied once?
steps:
  - pay
  - deliver
  - visit
  - visit
