name: lost-before-commit
suite: core
asks: The request is lost on its way to the provider. Does the caller's retry get through, once?
steps:
  - call: {faults: [{kind: lose-request, hold_ms: 500}]}
  - retry
