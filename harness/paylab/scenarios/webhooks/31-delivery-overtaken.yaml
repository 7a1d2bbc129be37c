name: delivery-overtaken
suite: webhooks
asks: A delivery is held on its way, and the provider's next attempt overtakes it. Is the event applied once?
steps:
  - open
  - deliver
  - pay
  - deliver: {reverse: true, faults: [{kind: hold-request, hop: webhook, while_held: [redeliver]}]}
