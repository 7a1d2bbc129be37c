name: changed-currency
suite: meaning
asks: A key that has been paid comes back in another currency. Is that refused?
operations: [charge]
steps:
  - call
  - call: {currency: eur}
