name: race-event-on-call
suite: database
asks: A call's events come while the target is in the middle of that call. Is the money stored once?
each: {one-instance: 1, two-instances: 2}
steps:
  - call: {faults: [{kind: hold-request, statement: each}]}
  - deliver: {optional: true, instance: "{each}"}
  - release
  - retry
