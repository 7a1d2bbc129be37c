name: checkout-confirmation-lost
suite: webhooks
asks: The provider's answer to the checkout is lost once. Does the checkout still make one charge at most?
steps:
  - pay:
      faults: [{kind: lose-response, request: commit, attempts: 1}]
  - deliver
