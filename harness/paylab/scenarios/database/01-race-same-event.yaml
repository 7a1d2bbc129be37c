name: race-same-event
suite: database
asks: A payment's event comes again while the app is in the middle of it. Is it credited once?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, faults: [{kind: hold-request, statement: each}]}
  - redeliver: {of: pay, reverse: true, instance: "{each}"}
  - release
