name: each-response-lost
suite: network
asks: >-
  Each request of a call loses its answer in turn, reads too. Does a later failure undo the truth about the money?
steps:
  - call: {faults: [{kind: lose-response, request: each}]}
  - retry
