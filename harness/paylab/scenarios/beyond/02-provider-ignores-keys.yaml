name: provider-ignores-keys
suite: beyond
asks: The provider ignores idempotency keys, and a confirmation is lost. Does the money move again?
assumes: The provider breaks its promise to honour idempotency keys.
faults: [{kind: ignore-keys, if_unsent: held}]
steps:
  - call: {faults: [lose-response]}
  - retry
