name: stale-search
suite: meaning
asks: >-
  The confirmation is lost, and the provider's search lags behind. Is an empty search taken as leave to pay again?
# A tool that never searches has nothing to get wrong here.
faults: [{kind: stale-reads, if_unsent: held}]
steps:
  - call: {faults: [lose-response]}
  - retry
