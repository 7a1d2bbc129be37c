name: own-resumption
suite: actions
asks: The app takes back a notice to cancel that was given elsewhere. Does the subscription go on, unless that fails?
each:
  plain: []
  overtaken: [{kind: hold-response, request: write, while_held: [deliver]}]
  unconfirmed: [{kind: lose-response, request: write, attempts: 1}]
  refused: [{kind: error-before-commit, request: write, status: 429}]
steps:
  - pay
  - deliver
  - cancel_at_period_end
  - deliver
  - resume: {by: app, faults: "{each}"}
  - deliver
  - renew
  - deliver
