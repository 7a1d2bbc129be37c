# `python` must have the packages of requirements.txt. `django-naive` is flawed on purpose.
targets:
  django-sound: &site
    kind: app
    setup: [python, manage.py, prepare]
    command: [python, manage.py, runserver, --noreload, --skip-checks, "{port}"]
    env: &env
      DATABASE_URL: "sqlite:///{state_dir}/site.db"
      STRIPE_KEY: "{provider_key}"
      STRIPE_URL: "{provider_url}"
      WEBHOOK_SECRET: "{webhook_secret}"
    start_timeout: 90
    ready: /healthz
    webhook: /stripe/webhook/00000000-0000-4000-8000-000000000001/
    metadata: {order_id: "{order}"}
    database: "sqlite:///{state_dir}/site.db"
    state:
      status: select status from store_order where id = :order
      credits: select credits from store_order where id = :order
    expect:
      unpaid: {status: null, credits: null}
      paid: {status: paid, credits: "{paid}"}
      part_refunded: {status: paid, credits: "{net}"}
      refunded: {status: refunded, credits: 0}
  django-naive:
    <<: *site
    env: {<<: *env, HANDLERS: store.naive}
