# Run `npm install` first. Write your own password and port into `database`. The migrations need the role `postgres`.
targets:
  sync-payments: &sync
    kind: app
    setup: [node, sync.js, migrate]
    command: [node, sync.js]
    env:
      PORT: "{port}"
      DATABASE_URL: "{database_url}"
      STRIPE_SECRET_KEY: "{provider_key}"
      STRIPE_WEBHOOK_SECRET: "{webhook_secret}"
    intercept: [api.stripe.com]
    webhook: /webhooks
    database: postgresql://postgres:throwaway@localhost:5432/shop
    events: ["payment_intent.*", "refund.*"]
    amount: any
    jobs: {payments: [node, sync.js, backfill, payment_intent], refunds: [node, sync.js, backfill, refund]}
    state:
      paid: select coalesce(sum(amount), 0) from stripe.payment_intents where id = :payment_id and status = 'succeeded'
      refunded: select coalesce(sum(amount), 0) from stripe.refunds where payment_intent = :payment_id and status <> 'failed'
    expect:
      unpaid: {paid: 0, refunded: 0}
      paid: &mirrored {paid: "{paid}", refunded: "{refunded}"}
      part_refunded: *mirrored
      refunded: *mirrored
  sync-subscriptions:
    <<: *sync
    events: ["customer.subscription.*"]
    prices: {price_basic: {amount: 1500, interval: month}, price_plus: {amount: 4000, interval: month}}
    jobs: {subscriptions: [node, sync.js, backfill, subscription]}
    state:
      status: select status::text from stripe.subscriptions where id = :subscription_id
      price: select price from stripe.subscription_items where subscription = :subscription_id and not deleted
    expect:
      unpaid: {status: [null, incomplete, incomplete_expired]}
      trialing: {status: trialing, price: "{price}"}
      active: {status: active, price: "{price}"}
      past_due: {status: past_due}
      paused: {status: paused}
      canceled: {status: canceled}
