kind: app
steps:
  - pay
  - deliver: {of: open, faults: [{kind: error-before-commit, status: 503, attempts: 1, hold_ms: 500}]}
  - deliver: {type: "charge.*", faults: [{kind: lose-response, request: {method: GET}, hold_ms: 20, status: 429}]}
  - deliver: {faults: [{kind: hold-response, request: 1, while_held: [kill], if_unsent: inconclusive}]}
  - redeliver: {of: open, faults: [{kind: cut-response, keep_bytes: 10, and_later: true, stored: true}]}
  - refund: {percent: 50}
  - deliver: {type: "refund.*", kill_on_ack: true}
  - deliver: {fail_writes: status}
