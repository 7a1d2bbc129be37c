name: race-job
suite: database
asks: A job runs while the app is in the middle of an event. Is the payment applied once?
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, faults: [{kind: hold-request, statement: each}]}
  - job
  - release
