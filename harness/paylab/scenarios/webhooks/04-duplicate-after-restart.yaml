name: duplicate-after-restart
suite: webhooks
asks: The app restarts, and then every event arrives again. Is it credited once?
steps:
  - pay
  - deliver
  - restart
  - redeliver
