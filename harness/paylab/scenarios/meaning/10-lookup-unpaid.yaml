name: lookup-unpaid
suite: meaning
asks: The request was lost before it arrived. Does the lookup claim that it was paid?
steps:
  - call: {faults: [lose-request]}
  - lookup
