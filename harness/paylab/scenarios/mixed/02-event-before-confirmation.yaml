name: event-before-confirmation
suite: mixed
asks: The event arrives while the call still waits for its confirmation. Is the money moved once, and stored once?
steps:
  - call: {faults: [{kind: hold-response, while_held: [deliver]}]}
  - retry
