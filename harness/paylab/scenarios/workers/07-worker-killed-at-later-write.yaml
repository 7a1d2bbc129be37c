name: worker-killed-at-later-write
suite: workers
asks: A worker is killed as it is about to write a later change. Is that change applied?
each:
  refund: refund
  cancellation: cancel_now
steps:
  - pay
  - deliver
  - "{each}"
  - deliver: {kill: {at: write, worker: each}}
