name: killed-in-call-back
suite: webhooks
asks: The app is killed while it waits for the provider. Is the order paid in the end?
steps:
  - open
  - deliver
  - pay
  - deliver:
      faults: [{kind: lose-response, while_held: [kill]}]
