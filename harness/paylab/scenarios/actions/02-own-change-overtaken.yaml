name: own-change-overtaken
suite: actions
asks: The events of the app's own request arrive before that request's answer. Is the change applied once?
each:
  refund: {refund: {by: app, faults: &held [{kind: hold-response, request: write, while_held: [deliver]}]}}
  part-refund: {refund: {by: app, percent: 30, faults: *held}}
  cancel: {cancel_now: {by: app, faults: *held}}
  notice: {cancel_at_period_end: {by: app, faults: *held}}
  plan: {change_plan: {by: app, faults: *held}}
steps:
  - pay
  - deliver
  - "{each}"
  - deliver
