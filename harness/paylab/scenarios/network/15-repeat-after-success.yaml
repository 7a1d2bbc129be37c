name: repeat-after-success
suite: network
asks: A framework repeats a call that succeeded. Does the money move again?
steps:
  - call
  - retry
