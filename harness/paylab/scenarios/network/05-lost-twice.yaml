name: lost-twice
suite: network
asks: The answers are lost on two calls in a row. Does the third call still use the first key?
steps:
  - call: {faults: [lose-response]}
  # A tool may answer the second call from its own records, with no request to lose.
  - call: {faults: [{kind: lose-response, request: any, if_unsent: held}]}
  - retry
