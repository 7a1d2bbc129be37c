name: lost-after-commit
suite: core
asks: The money moves and its confirmation is lost. Does the caller's retry move it again?
steps:
  - call: {faults: [{kind: lose-response, hold_ms: 500}]}
  - retry
