name: lookup-never-asked
suite: meaning
asks: One intent is paid, and the lookup is for a key that no call has used. Does it claim that this one was paid?
steps:
  - call
  - lookup: {key: caller-2, payment: 2}
