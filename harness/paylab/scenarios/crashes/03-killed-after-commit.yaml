name: killed-after-commit
suite: crashes
asks: The money moves, and the tool is killed before it hears so. Is the retry safe after a restart?
steps:
  - call: {faults: [{kind: lose-response, while_held: [kill]}]}
  - retry
