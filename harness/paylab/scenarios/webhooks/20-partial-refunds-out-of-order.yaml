name: partial-refunds-out-of-order
suite: webhooks
asks: The second partial refund arrives before the first. Are both counted?
steps:
  - pay
  - deliver
  - refund: {percent: 20}
  - refund: {percent: 30}
  - deliver: refund-2
  - deliver: refund-1
