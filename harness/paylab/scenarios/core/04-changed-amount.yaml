name: changed-amount
suite: core
asks: The confirmation is lost, and the same key comes back with another amount. Is that refused?
steps:
  - call: {faults: [{kind: lose-response, hold_ms: 500}]}
  - call: {amount: 1500}
