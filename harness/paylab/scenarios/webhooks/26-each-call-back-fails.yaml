name: each-call-back-fails
suite: webhooks
asks: One of the app's calls to the provider fails, each in turn. Is the order paid in the end?
steps:
  - pay
  - deliver:
      faults: [{kind: error-before-commit, status: 429, request: each, attempts: 1}]
