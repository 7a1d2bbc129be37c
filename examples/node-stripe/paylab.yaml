targets:
  flawed: &checkout
    kind: http
    command: [node, flawed.js]
    service: flawed  # With --runtime compose. It is in compose.paylab.yaml.
    env: {HOST: "{host}", PORT: "{port}", STRIPE_URL: "{provider_url}", STRIPE_SECRET_KEY: "{provider_key}"}
    charge:
      path: /payments
      json: {order_id: "{key}", amount: "{amount}", currency: "{currency}", card: "{payment_method}"}
    refund:
      path: /refunds
      json: {request_id: "{key}", payment_intent: "{payment_id}", amount: "{amount}"}
    outcomes:
      - {status: 200, outcome: succeeded}
      - {status: 202, outcome: pending}
      - {status: 409, outcome: conflict}
      - {status: 502, outcome: unknown}
      - {json: {status: failed}, outcome: failed}
  sound: {<<: *checkout, command: [node, sound.js], service: sound}
