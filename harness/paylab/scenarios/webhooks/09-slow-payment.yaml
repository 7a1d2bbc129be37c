name: slow-payment
suite: webhooks
asks: A payment is processing for a while. Is it granted only once it succeeds?
steps:
  - pay: {processing: true}
  - deliver
  - pay
  - deliver
