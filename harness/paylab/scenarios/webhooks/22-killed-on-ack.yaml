name: killed-on-ack
suite: webhooks
asks: The app is killed on each 2xx, and the event never comes again. Is the order paid?
steps:
  - open
  - deliver
  - pay
  - deliver: {kill_on_ack: true}
