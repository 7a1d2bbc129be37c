name: cancelled
suite: network
asks: The caller cancels a call whose money has already moved, and then retries. Is the retry safe?
steps:
  - call: {faults: [{kind: hold-response, while_held: [cancel]}]}
  - retry
