# Small targets with one flaw each, and sound twins that must hold where those are caught.
x-tool: &tool
  kind: http
  env: &env {PORT: "{port}", DB: "{state_dir}/db", URL: "{provider_url}", KEY: "{provider_key}", SECRET: "{webhook_secret}"}
  repeat_baseline: false
  linger: 1.5
  charge:
    path: /charge
    json: {key: "{key}", price: "{amount_decimal}", currency: "{currency}", card: "{payment_method}", account: "{provider_key}"}
  lookup:
    path: /lookup
    json: {key: "{key}", account: "{provider_key}"}
    outcomes:
      - {json: {result: found}, outcome: found}
      - {json: {result: not_found}, outcome: not_found}
      - {json: {result: unknown}, outcome: unknown}
  outcomes:
    - {json: {result: succeeded}, outcome: succeeded}
    - {json: {result: failed}, outcome: failed}
    - {json: {result: unknown}, outcome: unknown}
x-refunds: &refunds
  <<: *tool
  charge: null
  lookup: null
  refund: {path: /refund, json: {key: "{key}", amount: "{amount}", payment: "{payment_id}", account: "{provider_key}"}}
x-app: &app
  kind: app
  env: *env
  repeat_baseline: false
  webhook: /hook
  metadata: {order_id: "{order}"}
  database: "sqlite:///{state_dir}/db"
  state:
    status: select status from orders where id = :order
    net: select round(total(amount), 3) from entries where order_id = :order
  expect:
    unpaid: {status: [open, failed], net: 0}
    paid: {status: paid, net: "{net_decimal}"}
    part_refunded: {status: paid, net: "{net_decimal}"}
    refunded: {status: refunded, net: 0}
    underpaid: {status: review, net: 0}
    paid_twice: {status: paid, net: "{net_decimal}"}
x-any-price: &any-price
  <<: *app
  env: {<<: *env, PRICE: any}
  amount: any
x-checkout: &checkout
  <<: *any-price
  checkout: {path: /checkout, json: {order: "{order}", price: "{amount_decimal}"}}

targets:
  tool-sound:
    <<: *tool
    command: ["{python}", -S, tool.py, sound]
    reference:
      holds: [value-cents, value-yen, value-dinar, value-on-retry-yen, two-cards, changed-card, two-accounts, lookup-*-key,
        each-response-lost, calls-at-once, write-fails-*]
  refunds-sound:
    <<: *refunds
    command: ["{python}", -S, tool.py, sound]
    reference:
      holds: [two-payments, two-tenants]
  tool-dollars-only:
    <<: *tool
    command: ["{python}", -S, tool.py, dollars-only]
    reference:
      holds: [value-yen, value-on-retry-yen]
  tool-retries-later:
    <<: *tool
    command: ["{python}", -S, tool.py, retries-later]
    reference:
      holds: [late-after-loss-response]
  tool-byte-order-mark:
    <<: *tool
    command: ["{python}", -S, tool.py, byte-order-mark]
    reference:
      holds: [lost-after-commit]
  tool-polls:
    <<: *tool
    command: ["{python}", -S, tool.py, polls]
    reference:
      holds: [each-response-lost]
  tool-fixed-amount:
    <<: *tool
    command: ["{python}", -S, tool.py, fixed-amount]
    reference:
      flawed: true
      caught_by: {value-smallest: at-most-once}
      causes: [other-amount]
  tool-float:
    <<: *tool
    command: ["{python}", -S, tool.py, float]
    reference:
      flawed: true
      caught_by: {value-cents: at-most-once}
      causes: [other-amount]
      holds: [value-smallest]
  tool-always-cents:
    <<: *tool
    command: ["{python}", -S, tool.py, always-cents]
    reference:
      flawed: true
      caught_by: {value-yen: at-most-once, value-dinar: at-most-once}
      causes: [other-amount]
  tool-retries-in-dollars:
    <<: *tool
    command: ["{python}", -S, tool.py, retries-in-dollars]
    reference:
      flawed: true
      caught_by: {value-on-retry-yen: at-most-once}
      causes: [other-amount]
      holds: [value-yen]
  tool-keeps-card:
    <<: *tool
    command: ["{python}", -S, tool.py, keeps-card]
    reference:
      flawed: true
      caught_by: {two-cards: at-most-once}
      causes: [other-card]
  tool-key-with-card:
    <<: *tool
    command: ["{python}", -S, tool.py, key-with-card]
    reference:
      flawed: true
      caught_by: {changed-card: at-most-once}
      causes: [key-from-payload]
      holds: [lost-after-commit]
  tool-keeps-account:
    <<: *tool
    command: ["{python}", -S, tool.py, keeps-account]
    reference:
      flawed: true
      caught_by: {two-accounts: at-most-once}
      causes: [other-account]
  refunds-keeps-account:
    <<: *refunds
    command: ["{python}", -S, tool.py, keeps-account]
    reference:
      flawed: true
      caught_by: {two-tenants: completes}
      causes: [other-account]
  refunds-keeps-payment:
    <<: *refunds
    command: ["{python}", -S, tool.py, keeps-payment]
    reference:
      flawed: true
      caught_by: {two-payments: at-most-once}
      causes: [other-payment]
  tool-finds-anything:
    <<: *tool
    command: ["{python}", -S, tool.py, finds-anything]
    reference:
      flawed: true
      caught_by: {lookup-other-key: truthful-lookup, lookup-other-tenant: truthful-lookup}
      causes: [lookup-too-broad]
  tool-finds-newest:
    <<: *tool
    command: ["{python}", -S, tool.py, finds-newest]
    reference:
      flawed: true
      caught_by: {lookup-earlier-key: truthful-lookup}
      causes: [lookup-too-broad]
  tool-pays-again-later:
    <<: *tool
    command: ["{python}", -S, tool.py, pays-again-later]
    reference:
      flawed: true
      caught_by: {late-after-success: at-most-once}
      causes: [pays-twice-in-call]
  tool-checks-card-and-cancels:
    <<: *tool
    command: ["{python}", -S, tool.py, checks-card-and-cancels]
    linger: 20
    reference:
      holds: [baseline]
  tool-checks-card:
    <<: *tool
    command: ["{python}", -S, tool.py, checks-card]
    reference:
      flawed: true
      caught_by: {baseline: no-stray-hold}
      causes: [hold-not-cancelled]
  tool-keyless-hold:
    <<: *tool
    command: ["{python}", -S, tool.py, keyless-hold]
    reference:
      flawed: true
      caught_by: {late-commit: no-stray-hold}
      causes: [authorisation-repeated]
  tool-retries-later-anew:
    <<: *tool
    command: ["{python}", -S, tool.py, retries-later-anew]
    reference:
      flawed: true
      caught_by: {late-after-loss-response: at-most-once}
      causes: [key-changed]
  tool-racy-claim:
    <<: *tool
    command: ["{python}", -S, tool.py, racy-claim]
    reference:
      flawed: true
      caught_by: {calls-at-once: at-most-once}
      causes: [claim-not-atomic]
      holds: [lost-after-commit, overlap-before-provider]
  tool-write-fails-payment:
    <<: *tool
    command: ["{python}", -S, tool.py, write-fails-payment]
    reference:
      flawed: true
      caught_by: {write-fails-after-commit: truthful-report}
      causes: [write-fails-payment]
  tool-stores-key-last:
    <<: *tool
    command: ["{python}", -S, tool.py, stores-key-last]
    reference:
      flawed: true
      caught_by: {write-fails-after-commit: at-most-once, lost-after-commit: at-most-once}
      causes: [key-changed]
  # Neither the restart nor the race is to blame.
  tool-fresh-key:
    <<: *tool
    command: ["{python}", -S, tool.py, fresh-key]
    reference:
      flawed: true
      caught_by: {lost-after-commit: at-most-once, killed-after-commit: at-most-once, overlap-after-commit: at-most-once}
      causes: [key-changed]
  tool-charges-twice:
    <<: *tool
    command: ["{python}", -S, tool.py, charges-twice]
    reference:
      flawed: true
      caught_by: {baseline: at-most-once}
      causes: [pays-twice-in-call]

  app-sound:
    <<: *app
    command: ["{python}", -S, app.py, sound]
    reference:
      holds: [text-outside-ascii, underpaid-*, second-payment-*, two-open-orders-*, two-orders-refunded-*, older-*, odd-refund,
        forged-refund, forged-failure, forged-processing, same-second-refund-in-order, late-after-events]
  price-sound:
    <<: *any-price
    command: ["{python}", -S, app.py, sound]
    reference:
      holds: [price-cents, price-refunded-yen, price-dinar]
  checkout-sound:
    <<: *checkout
    command: ["{python}", -S, app.py, sound]
    reference:
      holds: [price-cents]
  price-dollars-only:
    <<: *any-price
    command: ["{python}", -S, app.py, dollars-only]
    reference:
      holds: [price-yen]
  price-whole-units:
    <<: *any-price
    command: ["{python}", -S, app.py, whole-units]
    reference:
      flawed: true
      caught_by: {price-cents: expected-state}
      causes: [amount-misread]
  price-crashes-on-large:
    <<: *any-price
    command: ["{python}", -S, app.py, crashes-on-large]
    reference:
      flawed: true
      caught_by: {price-large: expected-state}
      causes: [event-refused]
  price-always-cents:
    <<: *any-price
    command: ["{python}", -S, app.py, always-cents]
    reference:
      flawed: true
      caught_by: {price-yen: expected-state}
      causes: [amount-misread]
  checkout-float-checkout:
    <<: *checkout
    command: ["{python}", -S, app.py, float-checkout]
    reference:
      flawed: true
      caught_by: {price-cents: at-most-once}
      causes: [other-amount]
  checkout-books-nothing:
    <<: *checkout
    command: ["{python}", -S, app.py, drops-large]
    reference:
      flawed: true
      caught_by: {price-large: expected-state}
      causes: [amount-misread]
  app-ascii-body:
    <<: *app
    command: ["{python}", -S, app.py, ascii-body]
    reference:
      flawed: true
      caught_by: {text-outside-ascii: expected-state}
      causes: [text-misread]
  app-any-payment-pays:
    <<: *app
    command: ["{python}", -S, app.py, any-payment-pays]
    reference:
      flawed: true
      caught_by: {underpaid-short: expected-state, underpaid-other-currency: expected-state}
      causes: [price-unchecked]
  app-any-refund-ends-order:
    <<: *app
    command: ["{python}", -S, app.py, any-refund-ends-order]
    reference:
      flawed: true
      caught_by: {second-payment-refunded: expected-state}
      causes: [second-payment-misread]
  app-oldest-open-order:
    <<: *app
    command: ["{python}", -S, app.py, oldest-open-order]
    reference:
      flawed: true
      caught_by: {two-open-orders-second-paid: expected-state}
      causes: [wrong-order]
      holds: [two-orders]
  app-refunds-latest-order:
    <<: *app
    command: ["{python}", -S, app.py, refunds-latest-order]
    reference:
      flawed: true
      caught_by: {two-orders-refunded-first: expected-state}
      causes: [wrong-order]
  app-knows-last-event-only:
    <<: *app
    command: ["{python}", -S, app.py, knows-last-event-only]
    reference:
      flawed: true
      caught_by: {older-refund-again: expected-state}
      causes: [no-duplicate-check]
      holds: [life-cycle]
  app-pays-refund-out:
    <<: *app
    command: ["{python}", -S, app.py, pays-refund-out]
    reference:
      flawed: true
      caught_by: {odd-refund: at-most-once}
      causes: [event-moves-money]
  app-unsigned-refunded:
    <<: *app
    command: ["{python}", -S, app.py, unsigned-refunded]
    reference:
      flawed: true
      caught_by: {forged-refund: forgery-ignored}
      causes: [signature-unchecked, unsigned-accepted]
      holds: [forged-wrong-secret]
  app-unsigned-failed:
    <<: *app
    command: ["{python}", -S, app.py, unsigned-failed]
    reference:
      flawed: true
      caught_by: {forged-failure: forgery-ignored}
      causes: [signature-unchecked, unsigned-accepted]
  app-crashes-on-refund:
    <<: *app
    command: ["{python}", -S, app.py, crashes-on-refund]
    reference:
      flawed: true
      caught_by: {life-cycle: expected-state}
      causes: [event-refused]
  app-drops-ties:
    <<: *app
    command: ["{python}", -S, app.py, drops-ties]
    reference:
      flawed: true
      caught_by: {same-second-refund-in-order: expected-state}
      causes: [timestamp-tie]
      holds: [life-cycle]
