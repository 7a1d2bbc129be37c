name: write-fails
suite: webhooks
asks: The app's writes fail while it handles a payment, for each field in turn. Is it paid in the end?
steps:
  - open
  - deliver
  - pay
  - deliver: {fail_writes: each}
