name: late-after-loss
suite: late
asks: A request or its answer is lost, and the caller goes away. Does the tool later move money that it should not?
each: {request: lose-request, response: lose-response}
steps:
  - call: {faults: ["{each}"]}
  - linger
