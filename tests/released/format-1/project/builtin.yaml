targets:
  planted:
    kind: mcp
    builtin: [paylab_tool, seeded]
    provider: native
    charge: {tool: charge_payment, arguments: {idempotency_key: "{key}", amount: "{amount}", currency: "{currency}"}}
    outcomes: [{outcome: unknown}]
    reference:
      about: it makes a new provider key for each attempt.
      flawed: true
      caught_by: {lost-after-commit: at-most-once}
      holds: [lost-before-commit]
