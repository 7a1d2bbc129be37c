name: race-two-refunds
suite: database
asks: A second refund comes while the app is in the middle of the first. Are both counted?
each: {one-instance: 1, two-instances: 2}
steps:
  - pay
  - deliver
  - refund: {percent: 20}
  - deliver: {of: refund-1, faults: [{kind: hold-request, statement: each}]}
  - refund: {percent: 30}
  - deliver: {of: refund-2, instance: "{each}"}
  - release
