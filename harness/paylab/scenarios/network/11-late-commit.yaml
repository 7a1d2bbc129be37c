name: late-commit
suite: network
asks: The request arrives after the tool has given up on it. Was it reported as doubt, and is the retry safe?
steps:
  - call: {faults: [late-commit]}
  - release
  - retry
