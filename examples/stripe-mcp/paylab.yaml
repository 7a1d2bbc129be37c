targets:
  stripe-mcp:
    kind: mcp
    command: [node, node_modules/@stripe/mcp/dist/index.js, --tools=refunds.create]
    service: stripe-mcp  # With --runtime compose. It is in compose.paylab.yaml.
    env: {STRIPE_SECRET_KEY: "{provider_key}"}
    intercept: [api.stripe.com]
    refund:  # It takes no key, and declares itself not idempotent.
      tool: create_refund
      arguments: {payment_intent: "{payment_id}", amount: "{amount}"}
    outcomes:
      - {json: {status: succeeded}, outcome: succeeded}
      - {json: {status: pending}, outcome: pending}
      - {text: "Failed to create refund", outcome: failed}
