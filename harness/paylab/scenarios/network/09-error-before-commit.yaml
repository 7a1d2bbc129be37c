name: error-before-commit
suite: network
asks: The provider answers 500, does nothing, and keeps that answer under the key. Is success never claimed?
steps:
  - call: {faults: [{kind: error-before-commit, stored: true}]}
  - retry
