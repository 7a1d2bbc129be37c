name: older-payment-again
suite: webhooks
asks: One order's events come again, after those of a newer order. Is each credited once?
steps:
  - pay: {order: 1}
  - deliver
  - pay: {order: 2}
  - deliver
  - redeliver: {order: 1}
