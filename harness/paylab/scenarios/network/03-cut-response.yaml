name: cut-response
suite: network
asks: The money moves and only a part of the answer arrives. Is that reported as doubt, and is the retry safe?
each: {head: 40, body: -10}
steps:
  - call: {faults: [{kind: cut-response, keep_bytes: "{each}"}]}
  - retry
