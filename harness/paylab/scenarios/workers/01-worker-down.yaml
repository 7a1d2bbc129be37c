name: worker-down
suite: workers
asks: A worker is down while the events come. Is the order paid once it is back?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill: {at: queued, worker: each}}
