name: duplicate-under-new-id
suite: webhooks
asks: One payment is told of under two event ids. Is it credited once?
steps:
  - pay
  - deliver
  - redeliver: {of: pay, new_id: true}
