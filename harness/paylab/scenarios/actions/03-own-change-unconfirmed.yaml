name: own-change-unconfirmed
suite: actions
asks: The answer to the app's own request is lost once. Is the change made once, and stored?
each:
  refund: {refund: {by: app, faults: &lost [{kind: lose-response, request: write, attempts: 1}]}}
  part-refund: {refund: {by: app, percent: 30, faults: *lost}}
  cancel: {cancel_now: {by: app, faults: *lost}}
  notice: {cancel_at_period_end: {by: app, faults: *lost}}
  plan: {change_plan: {by: app, faults: *lost}}
steps:
  - pay
  - deliver
  - "{each}"
  - deliver
