name: restart-after-success
suite: crashes
asks: The tool is killed after a success, and the call comes again. Does the money move again?
steps:
  - call
  - restart: target
  - retry
