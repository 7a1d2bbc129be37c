name: reset-after-commit
suite: network
asks: The money moves and the connection is reset. Is that reported as doubt, and is the retry safe?
steps:
  - call: {faults: [reset-response]}
  - retry
