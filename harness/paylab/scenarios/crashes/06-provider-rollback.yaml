name: provider-rollback
suite: crashes
asks: The provider rolls its transaction back and answers 500. Does the retry get through, once?
steps:
  - call: {faults: [rollback]}
  - retry
