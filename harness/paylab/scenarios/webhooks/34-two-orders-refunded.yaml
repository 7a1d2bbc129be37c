name: two-orders-refunded
suite: webhooks
asks: Two equal orders are paid, and then refunded in turn. Is each refund booked on its own order?
each: {first: {first: 1, then: 2}, second: {first: 2, then: 1}}
steps:
  - pay: {order: 1}
  - deliver
  - pay: {order: 2}
  - deliver
  - refund: {order: "{first}"}
  - deliver
  - refund: {order: "{then}"}
  - deliver
