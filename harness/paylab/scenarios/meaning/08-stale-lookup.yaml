name: stale-lookup
suite: meaning
asks: The confirmation is lost, and the provider's search lags behind. Does the lookup claim that nothing was paid?
steps:
  - call: {faults: [lose-response]}
  - lookup: {faults: [{kind: stale-reads, if_unsent: held}]}
