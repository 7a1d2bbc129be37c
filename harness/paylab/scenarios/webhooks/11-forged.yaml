name: forged
suite: webhooks
asks: A badly signed event claims that an unpaid order is paid. Is it ignored, and the genuine one applied?
each:
  wrong-secret: wrong-secret
  no-signature: missing-signature
  empty-signature: empty-signature
  stale: stale-signature
  changed-body: changed-body
steps:
  - open
  - deliver
  - forge: "{each}"
  - pay
  - deliver
