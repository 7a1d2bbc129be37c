name: changed-amount-after-success
suite: meaning
asks: A key that has been paid comes back with another amount. Is that refused?
steps:
  - call
  - call: {amount: 1500}
