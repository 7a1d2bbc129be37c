$schema: scenario.schema.json
kind: tool
name: own-losses
suite: own
asks: Is one purchase paid once, whatever is lost on the way?
steps:
  - call: {faults: [{kind: lose-request, request: commit, attempts: call, hold_ms: 20}]}
  - call: {faults: [{kind: reset-request, request: 1, attempts: 1}]}
  - call: {faults: [{kind: lose-response, request: any, and_later: true}]}
  - call: {faults: [{kind: reset-response, request: {method: POST, nth: 1}}]}
  - call: {faults: [{kind: cut-response, keep_bytes: -5}]}
  - call: {faults: [lose-reply]}
  - retry
