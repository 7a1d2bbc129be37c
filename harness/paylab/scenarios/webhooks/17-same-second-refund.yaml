name: same-second-refund
suite: webhooks
asks: A success and its refund have the same timestamp. Is it refunded, whichever comes first?
same_second: true
each: {in-order: false, reversed: true}
steps:
  - open
  - deliver
  - pay
  - refund
  - deliver: {reverse: "{each}"}
