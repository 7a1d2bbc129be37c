name: provider-loses-key
suite: beyond
asks: The provider crashes between the commit and storing the key. Does the money move again?
assumes: The provider breaks its promise to store the key and the payment as one.
steps:
  - call: {faults: [{kind: provider-crash, attempts: 1}]}
  - retry
