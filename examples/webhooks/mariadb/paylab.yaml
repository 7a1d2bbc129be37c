# On a local server, after `pip install -r requirements.txt`. Write your own user, password and port into `database`.
# As root, run first: GRANT ALL ON `paylab\_%`.* TO shop
targets:
  maria-sound: &app
    kind: app
    setup: [python, app.py, migrate]
    command: [python, app.py, sound]
    database: mysql://shop:throwaway@127.0.0.1:3306/shop
    env: {DATABASE_URL: "{database_url}", HOST: "{host}", PORT: "{port}", WEBHOOK_SECRET: "{webhook_secret}"}
    webhook: /webhook
    metadata: {order_id: "{order}"}
    state: {credits: "select coalesce(sum(amount), 0) from credits where `order` = :order"}
    expect: {unpaid: {credits: 0}, paid: {credits: "{paid}"}}
  maria-check-then-act: {<<: *app, command: [python, app.py, check-then-act]}
  maria-ignores-errors: {<<: *app, command: [python, app.py, ignores-errors]}
