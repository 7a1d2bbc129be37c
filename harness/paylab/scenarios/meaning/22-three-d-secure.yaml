name: three-d-secure
suite: meaning
asks: The card needs 3-D Secure, which the buyer never passes. Is the payment never reported as done?
operations: [charge, subscribe]
faults: [{kind: challenge, if_unsent: skipped}]
each: {repeated: call, looked-up: lookup}
steps:
  - call
  - "{each}"
