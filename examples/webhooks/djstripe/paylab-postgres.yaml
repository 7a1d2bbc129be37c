# `python` must have the packages of requirements.txt. `django-naive` is flawed on purpose.
# The site on a local server. Write your own user, password and port into `database`: the role needs CREATEDB.
targets:
  django-sound: &site
    kind: app
    setup: [python, manage.py, prepare]
    command: [python, manage.py, runserver, --noreload, --skip-checks, "{port}"]
    env: &env
      DATABASE_URL: "{database_url}"
      STRIPE_KEY: "{provider_key}"
      STRIPE_URL: "{provider_url}"
      WEBHOOK_SECRET: "{webhook_secret}"
    start_timeout: 90
    ready: /healthz
    webhook: /stripe/webhook/00000000-0000-4000-8000-000000000001/
    metadata: {order_id: "{order}"}
    database: postgresql://shop:throwaway@localhost:5432/shop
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
