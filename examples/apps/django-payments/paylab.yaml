# `python` must have the packages of requirements.txt.
targets:
  django-payments:
    kind: app
    setup: [python, manage.py, migrate, --run-syncdb]
    command: [python, manage.py, runserver, --noreload, "{port}"]
    env:
      DATABASE_FILE: "{state_dir}/shop.db"
      SITE_URL: "{app_url}"
      STRIPE_KEY: "{provider_key}"
      WEBHOOK_SECRET: "{webhook_secret}"
    intercept: [api.stripe.com]
    webhook: /payments/process/stripe/
    events: ["checkout.session.*"]
    checkout:
      - {path: /orders, save: {order: /id}}
      - {path: "/orders/{order}/pay"}
    actions:
      refund: {path: "/orders/{order}/refund", form: {amount: "{amount_decimal}"}}
    database: sqlite:///{state_dir}/shop.db
    state:
      status: select status from shop_payment where id = :order
      captured: select cast(round(captured_amount * 100) as integer) from shop_payment where id = :order
    expect:
      unpaid: {status: [waiting, rejected], captured: 0}
      paid: {status: confirmed, captured: "{paid}"}
      part_refunded: {status: confirmed, captured: "{net}"}
      refunded: {status: refunded, captured: 0}
