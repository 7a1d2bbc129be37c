name: own-notice-taken-back
suite: actions
asks: The app gives notice and takes it back, and the events come newest first. Does the subscription go on?
steps:
  - pay
  - deliver
  - cancel_at_period_end: {by: app}
  - resume: {by: app}
  - deliver: {reverse: true}
  - renew
  - deliver
