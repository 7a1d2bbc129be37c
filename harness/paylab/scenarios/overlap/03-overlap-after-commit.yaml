name: overlap-after-commit
suite: overlap
asks: A second call arrives while the first one's confirmation is held. Do the two move the money once?
steps:
  - call: {faults: [{kind: hold-response, while_held: [call]}]}
  - retry
