name: lost-once
suite: network
asks: One answer is lost, and the next gets through. Does the tool's own retry, if it has one, keep its key?
steps:
  - call: {faults: [{kind: lose-response, attempts: 1}]}
