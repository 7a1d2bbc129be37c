name: race-return-url
suite: database
asks: The buyer comes back while the app is in the middle of an event. Is the payment applied once?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, faults: [{kind: hold-request, statement: each}]}
  - visit: {instance: "{each}"}
  - release
