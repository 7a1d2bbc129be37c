name: reset-before-commit
suite: network
asks: The connection is reset before the request arrives. Does the retry get through, once?
steps:
  - call: {faults: [reset-request]}
  - retry
