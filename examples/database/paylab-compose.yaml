# With `--runtime compose`. Each case gets a new server, from the service `db` of compose.paylab.yaml.
targets:
  sound-unique-claim: &shop
    kind: app
    setup: [python, app.py, migrate]
    command: [python, app.py, "claims:UniqueClaim"]
    service: database-shop
    command_in_service: true
    sidecars: [db]
    env: {DATABASE_URL: "{database_url}", HOST: "{host}", PORT: "{port}", WEBHOOK_SECRET: "{webhook_secret}"}
    webhook: /webhook
    metadata: {order_id: "{order}"}
    database: postgresql://shop:throwaway@db:5432/shop
    state:
      credits: >-
        select coalesce(sum(amount), 0) from credits
        where payment in (select payment from credits where order_id = :order)
    expect:
      unpaid: {credits: 0}
      paid: {credits: "{paid}"}
      part_refunded: {credits: "{net}"}
      refunded: {credits: 0}
    reference:
      about: it claims each change under a unique constraint, and books it in the same transaction.
  flaw-check-then-act:
    <<: *shop
    command: [python, app.py, "claims:CheckThenAct"]
    reference:
      about: it looks for an event's credit with a plain SELECT, and then inserts it.
      flawed: true
      caught_by: {race-same-event-one-instance.2: expected-state}
      causes: [stale-check]
