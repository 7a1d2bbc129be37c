name: killed-on-refund-ack
suite: webhooks
asks: The app is killed on each 2xx for a refund. Is the order refunded?
steps:
  - pay
  - deliver
  - refund
  - deliver: {kill_on_ack: true}
