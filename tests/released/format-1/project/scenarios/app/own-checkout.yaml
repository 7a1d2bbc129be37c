kind: app
steps:
  - pay: {faults: [{kind: hold-response, request: commit, while_held: [deliver]}]}
