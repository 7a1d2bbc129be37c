name: overlap-in-provider
suite: overlap
asks: >-
  A second call arrives while the provider works on the first. Do the two move the money once, and does neither say
  failed?
steps:
  - call: {faults: [{kind: hold-in-provider, while_held: [call]}]}
  - retry
