name: interrupted-checkout
suite: webhooks
asks: The customer leaves, and no event ever comes. Is nothing granted, even after a restart?
steps:
  - open: {announce: false}
  - restart
