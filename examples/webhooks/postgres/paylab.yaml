# On a local server. Write your own user, password and port into `database`: the role needs CREATEDB.
targets:
  pg-sound: &app
    kind: app
    setup: [python, app.py, migrate]
    command: [python, app.py, sound]
    env: {DATABASE_URL: "{database_url}", HOST: "{host}", PORT: "{port}", WEBHOOK_SECRET: "{webhook_secret}"}
    webhook: /webhook
    metadata: {order_id: "{order}"}
    database: postgresql://shop:throwaway@localhost:5432/shop
    state:
      credits: select coalesce(sum(amount), 0) from credits where order_id = :order
    expect:
      unpaid: {credits: 0}
      paid: {credits: "{paid}"}
  pg-check-then-act:
    <<: *app
    command: [python, app.py, check-then-act]
