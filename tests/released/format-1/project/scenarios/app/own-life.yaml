kind: app
name: own-life
suite: own
asks: Does an order follow its payment, through declines, refunds and restarts?
same_second: true
steps:
  - open: {amount: 4000, currency: usd, announce: true}
  - deliver: open
  - decline
  - pay: {processing: true}
  - deliver: [decline, processing]
  - pay
  - deliver: {of: pay, type: "payment_intent.*", order: 1, copies: 2, signing: rotated-first}
  - deliver: {signing: rotated-last}
  - refund: {percent: 30}
  - deliver: {of: refund-1, reverse: true}
  - restart
  - refund
  - deliver: refund-2
  - fail_refund
  - deliver: fail_refund
  - redeliver: {of: pay, new_id: true, signing: valid}
