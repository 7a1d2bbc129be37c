name: race-cancel
suite: database
asks: A subscription is cancelled while the app is in the middle of its renewal. Does it end?
each: {one-instance: 1, two-instances: 2}
steps:
  - pay
  - deliver
  - renew
  - deliver: {of: renew, faults: [{kind: hold-request, statement: each}]}
  - cancel_now
  - deliver: {of: cancel_now, instance: "{each}"}
  - release
