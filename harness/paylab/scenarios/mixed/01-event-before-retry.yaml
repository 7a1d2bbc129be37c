name: event-before-retry
suite: mixed
asks: The confirmation is lost, its event arrives, and the caller retries. Is the money moved once, and stored once?
steps:
  - call: {faults: [lose-response]}
  - deliver
  - retry
