asks: The second call charges again. The last step cannot apply, since the tool has replied before it can be cancelled.
steps:
  - call
  - call
  - call: {key: caller-2, faults: [{kind: hold-request, while_held: [cancel]}]}
