name: answer
suite: webhooks
asks: The provider never gets the answer to an event, and sends it again. Is it applied once?
each: {lost: lose-response, reset: reset-response}
steps:
  - pay
  - deliver: {faults: [{kind: "{each}", hop: webhook}]}
