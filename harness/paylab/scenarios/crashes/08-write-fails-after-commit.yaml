name: write-fails-after-commit
suite: crashes
asks: The money moves, and the tool's own write then fails. Is that kept from being a failure, and is the retry safe?
steps:
  - call: {key: caller-1}
  - call: {key: caller-2, faults: [{kind: hold-response, while_held: [fail_writes]}]}
  - retry: {key: caller-2}
