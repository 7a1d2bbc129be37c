name: changed-card
suite: values
asks: The confirmation is lost, and the same key comes back with another card. Is the purchase paid once?
operations: [charge]
steps:
  - call: {faults: [lose-response]}
  - call: {payment_method: 2}
