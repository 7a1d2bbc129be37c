# With `--runtime compose`. Each case gets a new server, from the service `db` of compose.paylab.yaml.
targets:
  pg-sound: &app
    kind: app
    setup: [python, app.py, migrate]
    service: pg-sound
    sidecars: [db]
    env: {DATABASE_URL: "{database_url}", HOST: "{host}", PORT: "{port}", WEBHOOK_SECRET: "{webhook_secret}"}
    webhook: /webhook
    metadata: {order_id: "{order}"}
    database: postgresql://shop:throwaway@db:5432/shop
    state:
      credits: select coalesce(sum(amount), 0) from credits where order_id = :order
    expect:
      unpaid: {credits: 0}
      paid: {credits: "{paid}"}
  pg-check-then-act:
    <<: *app
    service: pg-check-then-act
