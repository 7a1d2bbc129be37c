name: challenge-failed
suite: checkout
asks: The buyer fails 3-D Secure, and then pays with another card. Is it granted once?
sells: [checkout, subscription]
steps: [pay: {challenge: true}, decline, pay]
meets: []
