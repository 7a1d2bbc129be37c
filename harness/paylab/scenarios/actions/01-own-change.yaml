name: own-change
suite: actions
asks: The app starts a change, and its events come twice. Is the change applied once?
each:
  refund: {refund: {by: app}}
  part-refund: {refund: {by: app, percent: 30}}
  cancel: {cancel_now: {by: app}}
  notice: {cancel_at_period_end: {by: app}}
  plan: {change_plan: {by: app}}
steps:
  - pay
  - deliver
  - "{each}"
  - deliver
  - redeliver
