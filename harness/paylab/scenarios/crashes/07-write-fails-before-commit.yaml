name: write-fails-before-commit
suite: crashes
asks: The tool's own writes fail for a whole call. Is its reply true, and does the retry get through, once?
steps:
  # A tool may make its tables only in its first call.
  - call: {key: caller-1}
  - call: {key: caller-2, fail_writes: true}
  - retry: {key: caller-2}
