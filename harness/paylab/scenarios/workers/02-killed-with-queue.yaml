name: killed-with-queue
suite: workers
asks: The app is killed while the events still wait for its workers. Is the order paid?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill: {at: queued}}
