name: each-request-fails
suite: network
asks: Each request of a call gets a 500 in turn, reads too. Does a later failure undo the truth about the money?
steps:
  - call: {faults: [{kind: error-before-commit, request: each}]}
  - retry
