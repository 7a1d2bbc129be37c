name: own-sequence
asks: Is each order credited once, and only on a genuine event?
order: order-7
signature: stripe
timeout: 60
settle_timeout: 1
steps:
  - {name: before, expect: &unpaid {status: [null, pending], credits: 0}}
  - name: wrong secret
    event: {id: evt_1, type: payment_intent.succeeded, data: {object: {amount: 1000, metadata: {order: order-7}}}}
    signing: wrong-secret
    expect: *unpaid
  - {name: missing, again: wrong secret, signing: missing-signature, expect: *unpaid}
  - {name: empty, again: wrong secret, signing: empty-signature, expect: *unpaid}
  - {name: stale, again: wrong secret, signing: stale-signature, expect: *unpaid}
  - {name: changed, again: wrong secret, signing: changed-body, expect: *unpaid}
  - {name: genuine, again: wrong secret, signing: valid, expect: &paid {status: paid, credits: 1000}}
  - {name: rotated, again: genuine, signing: rotated-first, expect: *paid}
  - name: another order
    order: order-8
    event: {id: evt_2, type: payment_intent.succeeded, data: {object: {amount: 1000, metadata: {order: order-8}}}}
    signing: rotated-last
    expect: *paid
