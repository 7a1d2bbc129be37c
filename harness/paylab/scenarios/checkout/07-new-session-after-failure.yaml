name: new-session-after-failure
suite: checkout
asks: A delayed payment fails, and the buyer pays in a new session. Is the order paid?
steps: [pay: {processing: true}, decline, pay: {checkout: 2}]
meets: [disorder]
