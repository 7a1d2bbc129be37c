name: forged-refund
suite: webhooks
asks: A badly signed event claims that a paid order is refunded. Is it ignored, and the genuine one applied?
steps:
  - pay
  - deliver
  - forge: {of: refund, signing: wrong-secret}
  - forge: {of: refund, signing: missing-signature}
  - refund
  - deliver
