name: same-second
suite: webhooks
asks: A failure and a success have the same timestamp. Is the order paid, whichever comes first?
same_second: true
each: {in-order: false, reversed: true}
steps:
  - open
  - deliver
  - decline
  - pay
  - deliver: {reverse: "{each}"}
