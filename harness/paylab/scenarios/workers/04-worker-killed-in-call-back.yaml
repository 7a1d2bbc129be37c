name: worker-killed-in-call-back
suite: workers
asks: A worker is killed while it waits for the provider. Is the order paid?
steps:
  - open
  - deliver
  - pay
  - deliver: {faults: [{kind: lose-response, while_held: [kill_worker]}]}
