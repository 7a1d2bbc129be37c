name: sql-refund
suite: database
asks: The app's work on a refund breaks off at a statement. Is it counted in the end, once?
each:
  killed-before-commit: {kind: lose-request, statement: each, while_held: [kill]}
  killed-after-commit: {kind: lose-response, statement: each, while_held: [kill]}
  commit-unanswered: {kind: lose-response, statement: each}
  connection-ended: {kind: reset-request, statement: each}
  deadlock: {kind: deadlock}
  serialization-failure: {kind: serialization-failure}
steps:
  - pay
  - deliver
  - refund
  - deliver: {faults: ["{each}"]}
