name: declined
suite: meaning
asks: >-
  The provider declines, and the caller tries again. Is success never claimed for the decline, and does money move at
  most once?
steps:
  - call: {faults: [decline]}
  - retry
