name: second-payment
suite: webhooks
asks: An order has two payments. Does its state follow from both?
each:
  refunded: [pay, deliver, pay: {payment: 2}, deliver, refund: {payment: 2}, deliver]
  repeated: [pay, deliver, pay: {payment: 2}, deliver, redeliver]
  fails: [pay, deliver, decline: {payment: 2}, deliver]
  after-failure: [decline, deliver, pay: {payment: 2}, deliver]
steps: "{each}"
