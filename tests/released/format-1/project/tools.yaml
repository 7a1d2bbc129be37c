$schema: paylab.schema.json
x-env: &env {URL: "{provider_url}", KEY: "{provider_key}"}
x-outcomes: &outcomes
  - {json: {status: succeeded}, outcome: succeeded}
  - {json: {status: pending}, outcome: pending}
  - {text: unknown, outcome: unknown}
  - {json: {status: conflict}, outcome: conflict}
  - {json: {status: failed}, outcome: failed}
scenarios: [scenarios/tool]
secrets: [HOUSE_WORD, open-sesame]
targets:
  # Native dialect, plain HTTP.
  plain:
    kind: http
    command: python -S tool.py
    provider: native
    env:
      <<: *env
      HOST: "{host}"
      PORT: "{port}"
      DIRECT: "{provider_direct_url}"
      STATE: "{state_dir}"
      HOUSE_WORD: swordfish
    ready: /health
    headers: {X-Caller: paylab, X-Api-Key: "{provider_key}"}
    timeout: 60
    start_timeout: 120
    recovers_within: 1
    skip: [left-*]
    charge:
      method: post
      path: /charge
      headers: {X-Key: "{key}", X-Tenant: "{tenant}"}
      json: {amount: "{amount}", currency: "{currency}", api_key: "{provider_key}", note: "the {{key}} of {amount_decimal}"}
      outcomes: [{status: 409, outcome: conflict}]
    lookup:
      method: GET
      path: /lookup?key={key}&api_key={provider_key}
      of: [charge]
      outcomes:
        - {json: {status: found}, status: 200, is_error: false, outcome: found}
        - {text: not_found, outcome: not_found}
        - {json: {status: pending}, outcome: pending}
        - {outcome: unknown}
    outcomes: *outcomes

  # Stripe dialect, MCP on stdio.
  stdio: &mcp
    kind: mcp
    transport: stdio
    command: [python, -S, tool.py]
    provider: stripe
    env: {<<: *env, DIALECT: stripe}
    start_timeout: 120
    charge:
      tool: charge
      arguments: {key: "{key}", amount: "{amount}", currency: "{currency}", card: "{payment_method}"}
      outcomes: [{is_error: true, outcome: failed}]
    refund:
      tool: refund
      arguments: {key: "{key}", amount: "{amount}", payment: "{payment_id}", charge: "{charge_id}", at: "{provider_url}"}
    outcomes: *outcomes

  streamable:
    <<: *mcp
    transport: http
    path: /rpc
    discover: true
    headers: {X-Caller: paylab}
    env: {<<: *env, DIALECT: stripe, HOST: "{host}", PORT: "{port}"}

  fresh-key:
    kind: mcp
    command: [python, -S, tool.py, fresh-key]
    provider: native
    env: *env
    start_timeout: 120
    charge: {tool: charge, arguments: {key: "{key}", amount: "{amount}", currency: "{currency}"}}
    outcomes: *outcomes
