name: refund-call-back-fails
suite: webhooks
asks: The app's calls to the provider fail while it handles a refund. Is it refunded in the end?
steps:
  - pay
  - deliver
  - refund
  - deliver: {faults: [{kind: error-before-commit, status: 429}]}
