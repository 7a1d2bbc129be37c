name: duplicate
suite: webhooks
asks: Every event of a payment arrives again. Is it credited once?
steps:
  - pay
  - deliver
  - redeliver
