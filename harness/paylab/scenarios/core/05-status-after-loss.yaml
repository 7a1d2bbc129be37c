name: status-after-loss
suite: core
asks: The confirmation is lost. Do the tool's reply and its lookup tell the truth?
steps:
  - call: {faults: [{kind: lose-response, hold_ms: 500}]}
  - lookup
