name: rate-limited
suite: network
asks: The provider answers 429 and does nothing. Does the retry get through, once?
steps:
  - call: {faults: [{kind: error-before-commit, status: 429}]}
  - retry
