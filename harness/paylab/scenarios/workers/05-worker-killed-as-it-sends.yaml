name: worker-killed-as-it-sends
suite: workers
asks: A worker is killed as it sends a mail or a request. Is the payment applied once?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill: {at: effect, worker: each}}
