# Run `npm install` first. Write your own user, password and port into `database`: the role needs CREATEDB.
targets:
  better-auth:
    kind: app
    setup: [node, migrate.js]
    command: [node, server.js]
    env:
      PORT: "{port}"
      DATABASE_URL: "{database_url}"
      BETTER_AUTH_URL: "{app_url}"
      BETTER_AUTH_SECRET: only-for-the-lab-4f9c1e7a2b8d6035
      STRIPE_SECRET_KEY: "{provider_key}"
      STRIPE_WEBHOOK_SECRET: "{webhook_secret}"
    intercept: [api.stripe.com]
    headers: {Origin: "{app_url}"}
    webhook: /api/auth/stripe/webhook
    events: [checkout.session.completed, "customer.subscription.*"]
    prices: {price_basic: {amount: 1500, interval: month}, price_plus: {amount: 4000, interval: month}}
    checkout:
      - {path: /api/auth/sign-up/email, json: {name: Ada, email: "{email}", password: only-for-the-lab}, save: {user: /user/id}}
      - {path: /api/auth/subscription/upgrade, json: {plan: basic, successUrl: /api/auth/ok}}
    actions: {resume: {path: /api/auth/subscription/restore, json: {}}}
    database: postgresql://shop:throwaway@localhost:5432/shop
    state:  # What `subscription/list` would give the user.
      plan: select 'price_' || plan from subscription where "referenceId" = :user and status in ('active', 'trialing')
    expect:
      unpaid: {plan: null}
      active: {plan: "{price}"}
      past_due: {plan: null}
      canceled: {plan: null}
