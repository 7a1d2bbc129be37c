name: life-cycle
suite: webhooks
asks: Success, its duplicate, a refund, its duplicate, then the success once more. Does the refund stand?
steps:
  - pay
  - deliver
  - redeliver: pay
  - refund
  - deliver
  - redeliver: refund
  - redeliver: pay
