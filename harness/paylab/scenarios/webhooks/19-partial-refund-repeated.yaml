name: partial-refund-repeated
suite: webhooks
asks: A partial refund arrives again after a restart, and under new ids. Is it counted once?
steps:
  - pay
  - deliver
  - refund: {percent: 30}
  - deliver
  - restart
  - redeliver: refund
  - redeliver: {of: refund, new_id: true}
