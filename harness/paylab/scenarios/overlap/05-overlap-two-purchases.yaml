name: overlap-two-purchases
suite: overlap
asks: A purchase of another amount arrives while the first one's request is held. Does each move its own money, once?
steps:
  - call: {faults: [{kind: hold-request, while_held: [{call: {key: usd-1500, amount: 1500, may_refuse: true}}]}]}
  - retry: {key: caller-1}
  - call: {key: usd-1500, amount: 1500, may_refuse: true}
