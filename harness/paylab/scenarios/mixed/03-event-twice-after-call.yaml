name: event-twice-after-call
suite: mixed
asks: A call goes through, and its events come twice. Is the money moved once, and stored once?
steps:
  - call
  - deliver
  - redeliver
