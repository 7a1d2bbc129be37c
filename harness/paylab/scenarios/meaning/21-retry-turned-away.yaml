name: retry-turned-away
suite: meaning
asks: >-
  The confirmation is lost, and the provider turns the retry away with a 401 or a 429. Is the paid intent reported as
  failed?
each: {unauthorised: 401, rate-limited: 429}
# Without the lag, a tool that searches first would never send the request again.
faults: [{kind: stale-reads, if_unsent: held}]
steps:
  - call: {faults: [lose-response]}
  - call: {faults: [{kind: error-before-commit, status: "{each}", if_unsent: held}]}
  - retry
