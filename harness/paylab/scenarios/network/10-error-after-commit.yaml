name: error-after-commit
suite: network
asks: The money moves and the provider answers 500. Is that reported as doubt, and is the retry safe?
steps:
  - call: {faults: [error-after-commit]}
  - retry
