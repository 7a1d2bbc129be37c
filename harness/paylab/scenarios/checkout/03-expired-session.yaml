name: expired-session
suite: checkout
asks: The buyer abandons a session, and it expires. Is nothing granted?
steps: [expire]
meets: []
