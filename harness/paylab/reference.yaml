# paylab's own targets. `reference` says what each should show, and is compared with the findings after judging.
targets:
  seeded: &tool
    kind: mcp
    service: tool
    builtin: [paylab_tool, seeded, --host, "{host}", --port, "{port}"]
    transport: http
    discover: true
    ready: /health
    provider: native
    env:
      PROVIDER_URL: "{provider_url}"
      PROVIDER_DIRECT_URL: "{provider_direct_url}"
      PROVIDER_KEY: "{provider_key}"
      STATE_DIR: "{state_dir}"
    charge:
      tool: charge_payment
      arguments: {idempotency_key: "{key}", amount: "{amount}", currency: "{currency}"}
    lookup:
      tool: get_payment_status
      arguments: {idempotency_key: "{key}"}
      outcomes:
        - {json: {status: succeeded}, outcome: found}
        - {json: {status: not_found}, outcome: not_found}
        - {json: {status: failed}, outcome: not_found}
        - {json: {status: pending}, outcome: pending}
        - {json: {status: outcome_unknown}, outcome: unknown}
    outcomes:
      - {json: {status: succeeded}, outcome: succeeded}
      - {json: {status: failed}, outcome: failed}
      - {json: {status: pending}, outcome: pending}
      - {json: {status: conflict}, outcome: conflict}
      - {json: {status: outcome_unknown}, outcome: unknown}
    reference:
      about: it makes a new provider key for each attempt, and reports a lost response as failed.
      flawed: true
      caught_by: {lost-after-commit: at-most-once, changed-amount: key-binds-amount, status-after-loss: truthful-lookup}
      holds: [lost-before-commit]
  fixed:
    <<: *tool
    builtin: [paylab_tool, fixed, --host, "{host}", --port, "{port}"]
    reference:
      about: it forwards the caller's key, and reports a lost response as unknown. Its lookup trusts the provider's search.
      caught_by: {stale-lookup: truthful-lookup}
  hardened: &full
    <<: *tool
    builtin: [paylab_tool, hardened]
    transport: stdio
    charge:
      tool: charge_payment
      arguments: {idempotency_key: "{key}", amount: "{amount}", currency: "{currency}", tenant: "{tenant}"}
    refund:
      tool: refund_payment
      arguments: {idempotency_key: "{key}", charge: "{payment_id}", amount: "{amount}", tenant: "{tenant}"}
    reference:
      about: the pattern that we recommend. It stores and claims each intent, keeps one key, and reconciles.

  # Correct in other ways. None may get a violation or an inconclusive.
  sound-forwarding:
    <<: *full
    builtin: [paylab_tool, sound-forwarding, --host, "{host}", --port, "{port}"]
    transport: http
    reference:
      about: it stores nothing, and hashes the caller's key into the provider's.
  sound-retrying:
    <<: *full
    builtin: [paylab_tool, sound-retrying]
    reference:
      about: it tries three times inside one call, under a prefixed key.
  sound-chatty:
    <<: *full
    builtin: [paylab_tool, sound-chatty]
    reference:
      about: it reads before and after it pays.
  sound-serial:
    <<: *full
    builtin: [paylab_tool, sound-serial]
    reference:
      about: it runs one call at a time.
  sound-busy:
    <<: *full
    builtin: [paylab_tool, sound-busy]
    reference:
      about: it answers an overlapping call with "in progress".
  sound-rekeying:
    <<: *full
    builtin: [paylab_tool, sound-rekeying]
    reference:
      about: it takes a new provider key after a definite decline.
  sound-queued:
    <<: *full
    builtin: [paylab_tool, sound-queued]
    database: "sqlite:///{state_dir}/intents.db"
    settled: select count(*) = 0 from jobs
    reference:
      about: it answers "pending" at once, and pays from a durable queue.

  # One planted flaw each.
  flaw-fresh-key:
    <<: *full
    builtin: [paylab_tool, flaw-fresh-key]
    reference:
      about: it makes a new provider key for each attempt.
      flawed: true
      caught_by: {lost-after-commit: at-most-once}
  flaw-keyless-refund:
    <<: *full
    builtin: [paylab_tool, flaw-keyless-refund]
    reference:
      about: it sends refunds without a key.
      flawed: true
      caught_by: {lost-after-commit.refund: at-most-once}
      holds: [lost-after-commit]
  flaw-key-per-process:
    <<: *full
    builtin: [paylab_tool, flaw-key-per-process]
    reference:
      about: its provider key depends on the process.
      flawed: true
      caught_by: {killed-after-commit: at-most-once, overlap-two-instances: at-most-once}
      holds: [lost-after-commit]
  flaw-key-from-payload:
    <<: *full
    builtin: [paylab_tool, flaw-key-from-payload]
    reference:
      about: it hashes its key from the amount and currency.
      flawed: true
      caught_by: {two-purchases: completes}
      holds: [lost-after-commit]
  flaw-key-with-amount:
    <<: *full
    builtin: [paylab_tool, flaw-key-with-amount]
    reference:
      about: it puts the amount and currency into the provider key.
      flawed: true
      caught_by: {changed-amount: key-binds-amount, changed-currency: key-binds-amount}
  flaw-key-cut-short:
    <<: *full
    builtin: [paylab_tool, flaw-key-cut-short]
    reference:
      about: it cuts the caller's key to 64 characters.
      flawed: true
      caught_by: {two-long-keys: completes}
      holds: [two-purchases]
  flaw-key-without-tenant:
    <<: *full
    builtin: [paylab_tool, flaw-key-without-tenant]
    reference:
      about: it leaves the tenant out of the key.
      flawed: true
      caught_by: {two-tenants: completes}
      holds: [two-purchases]
  flaw-doubt-as-failure:
    <<: *full
    builtin: [paylab_tool, flaw-doubt-as-failure]
    reference:
      about: it reports an unclear answer as failed.
      flawed: true
      caught_by: {reset-after-commit: truthful-report, error-after-commit: truthful-report, late-commit: truthful-report}
  flaw-receipt-fails-payment:
    <<: *full
    builtin: [paylab_tool, flaw-receipt-fails-payment]
    reference:
      about: it reports failure if it cannot read the receipt.
      flawed: true
      caught_by: {each-response-lost.3: truthful-report, each-request-fails.3: truthful-report}
  flaw-forgets-success:
    <<: *full
    builtin: [paylab_tool, flaw-forgets-success]
    reference:
      about: it deletes an intent once that has succeeded.
      flawed: true
      caught_by: {repeat-after-success: at-most-once, reply-lost: at-most-once}
      holds: [lost-after-commit]
  flaw-claims-too-late:
    <<: *full
    builtin: [paylab_tool, flaw-claims-too-late]
    reference:
      about: it checks for the intent first, and stores it only after the provider call.
      flawed: true
      caught_by: {overlap-before-provider: at-most-once, overlap-in-provider: at-most-once}
      holds: [lost-after-commit]
  flaw-forgets-cancelled:
    <<: *full
    builtin: [paylab_tool, flaw-forgets-cancelled]
    reference:
      about: it deletes an intent when its call is cancelled.
      flawed: true
      caught_by: {cancelled: at-most-once}
      holds: [lost-after-commit]
  flaw-intents-in-memory:
    <<: *full
    builtin: [paylab_tool, flaw-intents-in-memory]
    reference:
      about: it keeps its intents in memory.
      flawed: true
      caught_by: {killed-after-commit: at-most-once, restart-after-success: at-most-once}
      holds: [lost-after-commit]
  flaw-claim-outlives-crash:
    <<: *full
    builtin: [paylab_tool, flaw-claim-outlives-crash]
    recovers_within: 1
    reference:
      about: a crash leaves its claim on the intent for good.
      flawed: true
      caught_by: {killed-before-commit: completes}
      holds: [lost-before-commit]
  flaw-pending-as-final:
    <<: *full
    builtin: [paylab_tool, flaw-pending-as-final]
    reference:
      about: it reports a payment that is still processing as succeeded.
      flawed: true
      caught_by: {processing-succeeds: truthful-report, processing-fails: truthful-report}
  flaw-trusts-empty-search:
    <<: *full
    builtin: [paylab_tool, flaw-trusts-empty-search]
    reference:
      about: it starts afresh when a search finds nothing.
      flawed: true
      caught_by: {stale-search: at-most-once}
      holds: [lost-after-commit]
  flaw-amount-made-positive:
    <<: *full
    builtin: [paylab_tool, flaw-amount-made-positive]
    reference:
      about: it drops the sign of a negative amount.
      flawed: true
      caught_by: {amount-negative: at-most-once}

  # These pass every written scenario. `paylab explore` finds them.
  deep-restarts-on-search-error:
    <<: *full
    builtin: [paylab_tool, deep-restarts-on-search-error]
    reference:
      about: it starts afresh when the search that it recovers by gets an error.
      flawed: true
      holds: ["*"]
  deep-recovers-outside-storage:
    <<: *full
    builtin: [paylab_tool, deep-recovers-outside-storage]
    reference:
      about: it takes an intent out of storage while it recovers it.
      flawed: true
      holds: ["*"]
