# These share the name of `refund-fails-later`, so that one entry of `skip` covers every refund that fails.
name: refund-fails-later
suite: webhooks
asks: A refund's failure is forged, comes before the refund, or is followed by it again. Does only the genuine failure count?
each:
  forged:
    - pay
    - refund
    - deliver
    - forge: {of: fail_refund, signing: wrong-secret}
    - forge: {of: fail_refund, signing: missing-signature}
    - fail_refund
    - deliver
  reversed: [pay, deliver, refund, fail_refund, deliver: fail_refund, deliver: refund]
  repeated: [pay, refund, deliver, fail_refund, deliver, redeliver: fail_refund, redeliver: refund]
steps: "{each}"
