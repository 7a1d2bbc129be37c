name: late-after-success
suite: late
asks: A call succeeds with no fault. Does the tool later pay again?
steps:
  - call
  - linger
