asks: Each fault has a setting that does not apply to its kind, which changes nothing.
faults: [{kind: stale-reads, attempts: 2, request: any, keep_bytes: 3, if_unsent: held}]
steps:
  - call: {faults: [{kind: decline, hold_ms: 500, and_later: true}]}
  - call: {key: second, faults: [{kind: lose-response, status: 429, stored: true, keep_bytes: 10}]}
  - call: {key: second, faults: [{kind: reset-response, hold_ms: 500}]}
  - call: {key: second, faults: [{kind: lose-reply, request: 1, status: 503}]}
  - retry: {key: second}
  - call: {key: third, faults: [{kind: error-after-commit, status: 429, stored: false}]}
