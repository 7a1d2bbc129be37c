name: race-other-order
suite: database
asks: The same buyer's other order is paid while the app is in the middle of the first. Do both count?
each: {one-instance: 1, two-instances: 2}
steps:
  - open
  - open: {order: 2, buyer_of: 1}
  - deliver
  - pay
  - pay: {order: 2}
  - deliver: {order: 1, faults: [{kind: hold-request, statement: each}]}
  - deliver: {order: 2, of: pay, instance: "{each}"}
  - release
