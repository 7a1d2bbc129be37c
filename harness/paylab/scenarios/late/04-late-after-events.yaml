name: late-after-events
suite: late
asks: A payment's events arrive twice. Does the app later book it again, or move money?
steps:
  - pay
  - deliver
  - redeliver
  - linger
