targets:
  flawed: &server
    kind: mcp
    command: [python, flawed.py]
    env: {STRIPE_SECRET_KEY: "{provider_key}"}
    intercept: [api.stripe.com]  # The server has no setting for Stripe's address.
    charge:
      tool: create_payment
      arguments: {order_id: "{key}", amount: "{amount}", currency: "{currency}", card: "{payment_method}"}
    refund:
      tool: create_refund
      arguments: {request_id: "{key}", payment_intent: "{payment_id}", amount: "{amount}"}
    outcomes:
      - {json: {status: succeeded}, outcome: succeeded}
      - {json: {status: failed}, outcome: failed}
      - {json: {status: pending}, outcome: pending}
      - {json: {status: conflict}, outcome: conflict}
      - {json: {status: unknown}, outcome: unknown}
  sound: {<<: *server, command: [python, sound.py]}
