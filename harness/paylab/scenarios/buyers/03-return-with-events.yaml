name: return-with-events
suite: buyers
asks: The buyer comes back at the instant of the events. Is the payment applied once?
tries: 4
steps:
  - open
  - deliver
  - pay
  - visit: {with_events: true}
