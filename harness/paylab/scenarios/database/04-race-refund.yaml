name: race-refund
suite: database
asks: A payment is refunded while the app is in the middle of its event. Does the refund stand?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, faults: [{kind: hold-request, statement: each}]}
  - refund
  - deliver: {of: refund, instance: "{each}"}
  - release
