name: two-open-orders
suite: webhooks
asks: Two orders are open, and one is paid while the other's payment fails. Does each event reach its own order?
each: {first-paid: {paid: 1, failed: 2}, second-paid: {paid: 2, failed: 1}}
steps:
  - open: {order: 1}
  - open: {order: 2}
  - deliver
  - pay: {order: "{paid}"}
  - deliver
  - decline: {order: "{failed}"}
  - deliver
  - pay: {order: "{failed}"}
  - deliver
