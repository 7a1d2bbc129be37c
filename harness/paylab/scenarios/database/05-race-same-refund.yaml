name: race-same-refund
suite: database
asks: A refund's event comes again while the app is in the middle of it. Is it counted once?
each: {one-instance: 1, two-instances: 2}
steps:
  - pay
  - deliver
  - refund
  - deliver: {of: refund, faults: [{kind: hold-request, statement: each}]}
  - redeliver: {of: refund, reverse: true, instance: "{each}"}
  - release
