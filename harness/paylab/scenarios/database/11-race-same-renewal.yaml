name: race-same-renewal
suite: database
asks: A renewal's event comes again while the app is in the middle of it. Is it credited once?
each: {one-instance: 1, two-instances: 2}
steps:
  - pay
  - deliver
  - renew
  - deliver: {of: renew, faults: [{kind: hold-request, statement: each}]}
  - redeliver: {of: renew, reverse: true, instance: "{each}"}
  - release
