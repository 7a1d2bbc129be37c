name: refunds-at-once
suite: simultaneous
asks: Two partial refunds arrive at the same instant, twice over. Is each counted once?
tries: 10
steps:
  - pay
  - deliver
  - refund: {percent: 20}
  - refund: {percent: 30}
  - deliver: {copies: 2, together: true}
