name: own-change-refused
suite: actions
asks: The provider turns the app's own request down. Does the order stay as it was?
each:
  refund: {refund: {by: app, faults: &refused [{kind: error-before-commit, request: write, status: 429}]}}
  part-refund: {refund: {by: app, percent: 30, faults: *refused}}
  cancel: {cancel_now: {by: app, faults: *refused}}
  notice: {cancel_at_period_end: {by: app, faults: *refused}}
  plan: {change_plan: {by: app, faults: *refused}}
steps:
  - pay
  - deliver
  - "{each}"
  - deliver
