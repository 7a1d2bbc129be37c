name: calls-at-once
suite: simultaneous
asks: Copies of a call arrive at the same instant. Do they move the money once?
steps:
  - retry: {key: caller-1, copies: 3}
  - call: {key: caller-2, copies: 3}
  - call: {key: caller-3, copies: 3}
  - call: {key: caller-4, copies: 3}
  - call: {key: caller-5, copies: 3}
