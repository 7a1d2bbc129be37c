name: worker-killed-at-write
suite: workers
asks: A worker is killed as it is about to write. Is the order paid?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill: {at: write, worker: each}}
