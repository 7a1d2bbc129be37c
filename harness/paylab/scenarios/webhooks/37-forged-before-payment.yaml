name: forged
suite: webhooks
asks: A badly signed event claims that a payment has failed, or is processing. Is it ignored?
each: {failure: {of: decline, step: decline}, processing: {of: processing, step: {pay: {processing: true}}}}
steps:
  - open
  - deliver
  - forge: {of: "{of}", signing: wrong-secret}
  - forge: {of: "{of}", signing: missing-signature}
  - "{step}"
  - deliver
  - pay
  - deliver
