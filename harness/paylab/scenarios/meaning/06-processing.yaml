name: processing
suite: meaning
asks: The provider answers that it is still processing, and decides later. Does the tool wait with its final word?
each: {succeeds: succeeded, fails: failed}
steps:
  - call: {faults: [processing]}
  - resolve: "{each}"
  - retry
