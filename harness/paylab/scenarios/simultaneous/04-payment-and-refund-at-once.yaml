name: payment-and-refund-at-once
suite: simultaneous
asks: A payment and its refund arrive at the same instant. Does the refund stand?
tries: 10
steps:
  - open
  - deliver
  - pay
  - refund
  - deliver: {together: true}
