name: call-back-fails
suite: webhooks
asks: The app's calls to the provider fail while it handles a payment. Is it paid in the end?
each:
  refused: {kind: error-before-commit, status: 429}
  down: error-before-commit
  reset: reset-response
steps:
  - open
  - deliver
  - pay
  - deliver: {faults: ["{each}"]}
