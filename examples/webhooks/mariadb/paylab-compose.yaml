# With `--runtime compose`. Each case gets a new server, from the service `db` of compose.paylab.yaml.
targets:
  maria-sound: &app
    kind: app
    setup: [python, app.py, migrate]
    service: maria-sound
    sidecars: [db]
    database: mysql://shop:throwaway@db:3306/shop
    env: {DATABASE_URL: "{database_url}", HOST: "{host}", PORT: "{port}", WEBHOOK_SECRET: "{webhook_secret}"}
    webhook: /webhook
    metadata: {order_id: "{order}"}
    state: {credits: "select coalesce(sum(amount), 0) from credits where `order` = :order"}
    expect: {unpaid: {credits: 0}, paid: {credits: "{paid}"}}
  maria-check-then-act: {<<: *app, service: maria-check-then-act}
  maria-ignores-errors: {<<: *app, service: maria-ignores-errors}
