each: {small: 100, large: 900000}
steps:
  - call: {amount: "{each}", faults: [{kind: lose-response, request: each}]}
  - retry: {amount: "{each}"}
