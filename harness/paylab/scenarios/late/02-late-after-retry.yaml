name: late-after-retry
suite: late
asks: The provider turns a request away, and the caller's retry gets through. Does the tool later pay again?
steps:
  - call: {faults: [{kind: error-before-commit, status: 503}]}
  - retry
  - linger
