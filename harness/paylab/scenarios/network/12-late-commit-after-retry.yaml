name: late-commit-after-retry
suite: network
asks: The request arrives only after the caller's retry is done. Do the two move the money once?
steps:
  - call: {faults: [late-commit]}
  - retry
  - release
