name: sql-payment
suite: database
asks: The app's work on a payment breaks off at a statement. Is it credited in the end, once?
each:
  killed-before-commit: {kind: lose-request, statement: each, while_held: [kill]}
  killed-after-commit: {kind: lose-response, statement: each, while_held: [kill]}
  commit-unanswered: {kind: lose-response, statement: each}
  connection-ended: {kind: reset-request, statement: each}
  deadlock: {kind: deadlock}
  serialization-failure: {kind: serialization-failure}
steps:
  - open
  - deliver
  - pay
  - deliver: {faults: ["{each}"]}
