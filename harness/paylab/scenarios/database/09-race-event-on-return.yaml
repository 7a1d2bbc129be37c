name: race-event-on-return
suite: database
asks: The events come while the app is in the middle of the buyer's return. Is the payment applied once?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - visit: {faults: [{kind: hold-request, statement: each}]}
  - deliver: {instance: "{each}"}
  - release
