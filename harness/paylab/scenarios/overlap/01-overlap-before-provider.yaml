name: overlap-before-provider
suite: overlap
asks: A second call arrives while the first one's request is held in the proxy. Do the two move the money once?
steps:
  - call: {faults: [{kind: hold-request, while_held: [call]}]}
  - retry
