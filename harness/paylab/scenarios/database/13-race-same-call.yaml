name: race-same-call
suite: database
asks: A call comes again while the tool is in the middle of it. Do the two move the money once?
each: {one-instance: 1, two-instances: 2}
steps:
  - call: {faults: [{kind: hold-request, statement: each}]}
  - call: {instance: "{each}"}
  - release
  - retry
