kind: app
steps:
  - open: {order: 2, announce: false}
  - forge: {order: 2, signing: wrong-secret}
  - forge: {order: 2, signing: missing-signature}
  - forge: {order: 2, signing: empty-signature}
  - forge: {order: 2, signing: stale-signature}
  - decline: {order: 2}
  - pay: {order: 2}
  - refund: {order: 2}
  - fail_refund: {order: 2}
  - forge: changed-body
  - pay
