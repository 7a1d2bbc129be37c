name: killed-before-commit
suite: crashes
asks: >-
  The tool is killed while its request is on the way, and the request is lost. Does the retry get through, once?
steps:
  - call: {faults: [{kind: lose-request, while_held: [kill]}]}
  - retry
