# `python` must have the packages of requirements.txt.
targets:
  drf-stripe:
    kind: app
    setup: [sh, -c, python manage.py migrate && python manage.py pull_stripe]
    command: [python, manage.py, runserver, --noreload, "{port}"]
    jobs: {pull: [python, manage.py, pull_stripe]}
    env:
      DATABASE_FILE: "{state_dir}/shop.db"
      SITE_URL: "{app_url}"
      STRIPE_KEY: "{provider_key}"
      WEBHOOK_SECRET: "{webhook_secret}"
    intercept: [api.stripe.com]
    webhook: /stripe/webhook/
    api_version: "2020-08-27"
    events: [customer.subscription.created, customer.subscription.updated, customer.subscription.deleted]
    prices: {price_basic: {amount: 1500, interval: month}, price_plus: {amount: 4000, interval: month}}
    checkout:
      - {path: /sign-up, form: {email: "{email}"}, save: {csrf: {cookie: csrftoken}}}
      - {path: /stripe/checkout/, json: {price_id: "{price}"}, headers: {X-CSRFToken: "{csrf}"}}
    database: sqlite:///{state_dir}/shop.db
    state:
      status: select status from drf_stripe_subscription where subscription_id = :subscription_id
      price: select price_id from drf_stripe_subscriptionitem where subscription_id = :subscription_id
    expect:
      unpaid: {status: [null, incomplete, incomplete_expired]}
      trialing: {status: trialing, price: "{price}"}
      active: {status: active, price: "{price}"}
      past_due: {status: past_due}
      canceled: {status: canceled}
