name: siblings-at-once
suite: simultaneous
asks: All of a payment's events arrive at the same instant, twice over. Is it credited once?
tries: 10
steps:
  - pay
  - deliver: {copies: 2, together: true}
