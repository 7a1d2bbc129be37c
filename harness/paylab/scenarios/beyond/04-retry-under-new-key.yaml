name: retry-under-new-key
suite: beyond
asks: The confirmation is lost, and the caller retries under a new key. Does the money move again?
assumes: The caller breaks its promise to keep one key for each purchase.
steps:
  - call: {faults: [lose-response]}
  - retry: {key: caller-2, intent: caller-1}
