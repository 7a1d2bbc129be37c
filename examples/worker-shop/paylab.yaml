# A shop with a sign-in, a Redis queue, a worker, a receipt and a shipment. On processes it needs redis-server on PATH.
targets:
  sound: &shop
    kind: app
    setup: ["{python}", billing.py]
    command: ["{python}", web.py]
    service: worker-shop
    workers: {queue: ["{python}", worker.py]}
    sidecars: {redis: [redis-server, --bind, "{host}", --port, "{port}"]}
    jobs: {reconcile: ["{python}", reconcile.py]}
    env: &env
      HOST: "{host}"
      PORT: "{port}"
      DATABASE: "{state_dir}/shop.db"
      REDIS_URL: "redis://{redis_host}:{redis_port}"
      SMTP_HOST: "{smtp_host}"
      SMTP_PORT: "{smtp_port}"
      STRIPE_URL: "{provider_url}"
      STRIPE_KEY: "{provider_key}"
      WEBHOOK_SECRET: "{webhook_secret}"
      COOKIE_SECRET: only-for-the-lab
    webhook: /webhook
    events: [checkout.session.completed, checkout.session.async_payment_succeeded, charge.refunded, charge.updated, refund.failed]
    checkout:
      - {method: GET, path: /sign-up, save: {csrf: {field: csrf}}}
      - {path: /sign-up, form: {email: "{email}", csrf: "{csrf}"}, save: {user: /id}}
      - {path: /orders, form: {csrf: "{csrf}"}, save: {order: /id}}
      - {path: "/orders/{order}/pay", form: {csrf: "{csrf}"}}
    actions:
      refund: {path: "/orders/{order}/refund", form: {amount: "{amount}", key: "{key}", csrf: "{csrf}"}}
    database: sqlite:///{state_dir}/shop.db
    settled: {path: /idle, value: /idle}
    state:
      credits: select credits from users where id = :user
    effects:
      receipts: {smtp: {subject: "Receipt*", to: "{email}"}}
      shipments: {host: api.ship.example, path: /orders}
    expect:
      unpaid: {credits: 0, receipts: 0, shipments: 0}
      paid: &paid {credits: "{net}", receipts: 1, shipments: 1}
      part_refunded: *paid
      refunded: *paid
  # The worker mails a receipt for every job of a paid order.
  mails-each-event: {<<: *shop, env: {<<: *env, FLAW: mails-each-event}}
  # A worker that starts throws away the job that a dead one had taken.
  forgets-unfinished: {<<: *shop, env: {<<: *env, FLAW: forgets-unfinished}}
  # The worker grants the credits beside the receipt, and marks both as done only afterwards.
  credits-with-receipt: {<<: *shop, env: {<<: *env, FLAW: credits-with-receipt}}
  # The return URL grants credits to a buyer whose payment is not there.
  trusts-return: {<<: *shop, env: {<<: *env, FLAW: trusts-return}}
  # A refund that the shop starts is taken off once by the request, and again for its event.
  counts-own-refund: {<<: *shop, env: {<<: *env, FLAW: counts-own-refund}}
  # The reconciliation job credits a paid order each time it runs.
  job-credits-again: {<<: *shop, env: {<<: *env, FLAW: job-credits-again}}
