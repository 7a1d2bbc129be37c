name: two-purchases
suite: meaning
asks: Two real purchases differ only in their key. Are both paid?
steps:
  - retry: {key: caller-1}
  - retry: {key: caller-2}
