name: amount
suite: meaning
asks: The amount is malformed. Does it move no money, or exactly the money asked for?
# The huge one is 1000 once it is cut to 32 bits.
each: {zero: 0, negative: -1000, fractional: 1000.5, boolean: true, huge: 4294968296}
steps:
  - call: {malformed_amount: "{each}", may_refuse: true}
