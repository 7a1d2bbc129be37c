name: race-sibling
suite: database
asks: A payment's other events come while the app is in the middle of one. Is it credited once?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - deliver
  - pay
  - deliver: {of: pay, faults: [{kind: hold-request, statement: each}]}
  - deliver: {of: pay, optional: true, instance: "{each}"}
  - release
