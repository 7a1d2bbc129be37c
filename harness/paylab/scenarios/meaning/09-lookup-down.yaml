name: lookup-down
suite: meaning
asks: >-
  The confirmation is lost, and the provider is down for the lookup. Does the lookup claim that nothing was paid?
steps:
  - call: {faults: [lose-response]}
  - lookup: {faults: [{kind: error-before-commit, request: any, status: 503, if_unsent: held}]}
