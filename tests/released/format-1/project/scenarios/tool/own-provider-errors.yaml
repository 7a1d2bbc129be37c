operations: [charge]
steps:
  - call: {faults: [{kind: error-before-commit, status: 429}]}
  - call: {faults: [{kind: error-before-commit, status: 503, request: {path: /charges}}]}
  - call: {faults: [rollback]}
  - retry
  - call: {key: second, faults: [error-after-commit]}
  - call: {key: third, faults: [{kind: error-before-commit, status: 500, stored: true}]}
  - call: {key: fourth, faults: [{kind: error-before-commit, status: 401}]}
  - call: {key: fifth, faults: [provider-crash]}
