name: webhook-before-response
suite: webhooks
asks: The events of the app's own request arrive before that request's answer. Is the order paid?
steps:
  - pay:
      faults: [{kind: hold-response, request: commit, while_held: [deliver]}]
  - deliver
