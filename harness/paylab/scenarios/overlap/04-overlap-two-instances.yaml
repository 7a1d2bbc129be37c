name: overlap-two-instances
suite: overlap
asks: Two copies of the tool share its storage, and each gets the call. Do they move the money once?
steps:
  - call: {faults: [{kind: hold-request, while_held: [{call: {instance: 2}}]}]}
  - retry
