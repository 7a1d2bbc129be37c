steps:
  - call: {faults: [{kind: lose-response, request: {method: GET, path: /nowhere/*}, if_unsent: skipped}]}
