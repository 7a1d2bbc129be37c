name: sql-call
suite: database
asks: The tool's work on a call breaks off at a statement. Is its reply true, and does the retry get through, once?
each:
  killed-before-commit: {kind: lose-request, statement: each, while_held: [kill]}
  killed-after-commit: {kind: lose-response, statement: each, while_held: [kill]}
  commit-unanswered: {kind: lose-response, statement: each}
  connection-ended: {kind: reset-request, statement: each}
  deadlock: {kind: deadlock}
  serialization-failure: {kind: serialization-failure}
steps:
  - call: {faults: ["{each}"]}
  - call
  # A tool need not mend a broken connection by itself.
  - restart: target
  - retry
