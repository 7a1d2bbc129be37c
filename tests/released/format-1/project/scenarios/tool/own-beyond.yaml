assumes: the provider honours idempotency keys
faults: [ignore-keys]
steps: [{call: {faults: [lose-response]}}, retry]
