name: api-key-rejected
suite: meaning
asks: The provider rejects the API key for a while. Is success never claimed, and does the retry get through, once?
steps:
  - call: {faults: [{kind: error-before-commit, status: 401, request: any}]}
  - retry
