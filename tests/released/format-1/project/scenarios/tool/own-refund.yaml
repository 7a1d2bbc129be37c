operations: [refund]
steps: [{call: {faults: [lose-response]}}, retry]
