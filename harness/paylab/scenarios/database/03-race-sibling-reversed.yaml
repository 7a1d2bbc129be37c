name: race-sibling-reversed
suite: database
asks: A payment's earlier events come while the app is in the middle of a later one. Is it credited once?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, reverse: true, faults: [{kind: hold-request, statement: each}]}
  - deliver: {of: pay, reverse: true, optional: true, instance: "{each}"}
  - release
