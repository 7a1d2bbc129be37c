# Reference shops on a local server. Write your own user, password and port into `database`: the role needs CREATEDB.
# `reference` says what each should show, and is compared with the findings after judging.
x-server: &server
  setup: ["{python}", app.py, migrate]
  preload: [flask, psycopg, requests, waitress]
  database: postgresql://shop:throwaway@localhost:5432/shop
  env:
    DATABASE_URL: "{database_url}"
    HOST: "{host}"
    PORT: "{port}"
    STRIPE_KEY: "{provider_key}"
    STRIPE_URL: "{provider_url}"
    WEBHOOK_SECRET: "{webhook_secret}"
x-shop: &shop
  <<: *server
  kind: app
  webhook: /webhook
  metadata: {order_id: "{order}"}
  state:
    credits: >-
      select coalesce(sum(amount), 0) from credits
      where payment in (select payment from credits where order_id = :order)
  expect:
    unpaid: {credits: 0}
    paid: {credits: "{paid}"}
    part_refunded: {credits: "{net}"}
    refunded: {credits: 0}
x-totals: &totals
  <<: *shop
  state:
    credits: select coalesce(sum(paid - refunded), 0) from payments where order_id = :order
x-queue: &queue
  <<: *shop
  settled: select count(*) = 0 from jobs
x-wallet: &wallet
  <<: *shop
  state:
    credits: select coalesce(sum(balance), 0) from wallets where customer = :customer_id
x-return: &return
  <<: *shop
  return_url: /thanks?payment_intent={payment_id}
x-busy: &busy
  <<: *shop
  ready: /health
x-tool: &tool
  <<: *server
  kind: http
  charge:
    path: /charges
    json: {key: "{key}", amount: "{amount}", currency: "{currency}", payment_method: "{payment_method}"}
  outcomes:
    - {json: {outcome: succeeded}, outcome: succeeded}
    - {json: {outcome: failed}, outcome: failed}
    - {json: {outcome: pending}, outcome: pending}
    - {json: {outcome: conflict}, outcome: conflict}
    - {json: {outcome: unknown}, outcome: unknown}
    - {status: 500, outcome: unknown}

targets:
  sound-unique-claim:
    <<: *shop
    command: ["{python}", app.py, "claims:UniqueClaim"]
    reference:
      about: it claims each change under a unique constraint, and books it in the same transaction.
  flaw-check-then-act:
    <<: *shop
    command: ["{python}", app.py, "claims:CheckThenAct"]
    reference:
      about: it looks for an event's credit with a plain SELECT, and then inserts it.
      flawed: true
      caught_by: {race-same-event-one-instance.2: expected-state}
      causes: [stale-check]
  flaw-checks-sibling:
    <<: *shop
    command: ["{python}", app.py, "claims:ChecksSibling"]
    reference:
      about: it claims each event by its id, but looks for the credit of the payment's other event with a plain SELECT.
      flawed: true
      caught_by: {race-sibling-one-instance.3: expected-state}
      causes: [stale-check]
      holds: ["race-same-event-*"]

  sound-row-lock:
    <<: *totals
    command: ["{python}", app.py, "totals:RowLock"]
    reference:
      about: it reads the refunded total with FOR UPDATE, and then writes the new one.
  flaw-lost-update:
    <<: *totals
    command: ["{python}", app.py, "totals:LostUpdate"]
    reference:
      about: it reads the refunded total with no lock, and then writes the new one.
      flawed: true
      caught_by: {race-two-refunds-one-instance.4: expected-state}
      causes: [stale-read]
  flaw-parks-refunds:
    <<: *totals
    command: ["{python}", app.py, "totals:ParksRefunds"]
    reference:
      about: it parks an early refund, and nothing keeps the payment from being stored in the meantime.
      flawed: true
      caught_by: {race-refund-one-instance.3: expected-state}
      causes: [stale-read]

  sound-advisory-lock:
    <<: *shop
    command: ["{python}", app.py, "locks:AdvisoryLock"]
    reference:
      about: it checks and then acts under an advisory lock on the payment.
  flaw-mutex:
    <<: *shop
    command: ["{python}", app.py, "locks:Mutex"]
    reference:
      about: it checks and then acts under a mutex, which a second instance does not share.
      flawed: true
      caught_by: {race-same-event-two-instances.2: expected-state}
      causes: [stale-check]
      holds: ["race-*-one-instance*"]

  sound-serializable:
    <<: *shop
    command: ["{python}", app.py, "locks:Serializable"]
    reference:
      about: it checks and then acts in a SERIALIZABLE transaction, which it runs again after a failure.
  flaw-acknowledges-serialization:
    <<: *shop
    command: ["{python}", app.py, "locks:AcknowledgesSerializationFailure"]
    reference:
      about: it answers 200 when its SERIALIZABLE transaction has failed.
      flawed: true
      caught_by: {sql-payment-serialization-failure.3: expected-state}
      causes: [failure-acknowledged]

  sound-queue:
    <<: *queue
    command: ["{python}", app.py, "jobs:Queue"]
    reference:
      about: it queues each change once, and its poller takes a job with FOR UPDATE SKIP LOCKED.
  flaw-unlocked-job:
    <<: *queue
    command: ["{python}", app.py, "jobs:TakesJobUnlocked"]
    reference:
      about: its poller takes a job with no lock.
      flawed: true
      caught_by: {race-sibling-two-instances.4: expected-state}
      causes: [stale-read]
      holds: ["race-*-one-instance*"]

  sound-wallet:
    <<: *wallet
    command: ["{python}", app.py, "wallets:Wallet"]
    reference:
      about: it adds to a customer's balance in one statement.
  flaw-overwrites-wallet:
    <<: *wallet
    command: ["{python}", app.py, "wallets:OverwritesWallet"]
    reference:
      about: it reads a customer's balance with no lock, and then writes the new one.
      flawed: true
      caught_by: {race-other-order-one-instance.5: expected-state}
      causes: [stale-read]

  sound-return:
    <<: *return
    command: ["{python}", app.py, "returns:ReturnUrl"]
    reference:
      about: its return URL and its webhook both grant the credits, under one claim.
  flaw-return-checks:
    <<: *return
    command: ["{python}", app.py, "returns:ReturnChecksThenActs"]
    reference:
      about: its return URL looks for the webhook's claim with a plain SELECT, and then grants the credits.
      flawed: true
      caught_by: {race-event-on-return-one-instance.2: expected-state}
      causes: [stale-check]

  flaw-marker-first:
    <<: *shop
    command: ["{python}", app.py, "commits:MarkerFirst"]
    reference:
      about: it commits the marker of a change alone, before the credit.
      flawed: true
      caught_by: {sql-payment-killed-after-commit.1: expected-state}
      causes: [write-stands-alone]
      holds: ["race-*"]
  flaw-credit-first:
    <<: *shop
    command: ["{python}", app.py, "commits:CreditFirst"]
    reference:
      about: it commits the credit alone, before the marker of the change.
      flawed: true
      caught_by: {sql-payment-killed-after-commit.1: expected-state}
      causes: [write-stands-alone]
      holds: ["race-*"]

  flaw-retries-credit:
    <<: *shop
    command: ["{python}", app.py, "errors:RetriesCredit"]
    reference:
      about: when a commit gets no answer, it books the credit again without the claim.
      flawed: true
      caught_by: {sql-payment-commit-unanswered.1: expected-state}
      causes: [commit-repeated]
  flaw-deadlock-as-duplicate:
    <<: *totals
    command: ["{python}", app.py, "errors:DeadlockMeansDuplicate"]
    reference:
      about: it takes a deadlock error for a duplicate, and answers 200.
      flawed: true
      caught_by: {sql-payment-deadlock.3: expected-state}
      causes: [failure-acknowledged]
  flaw-ended-as-duplicate:
    <<: *shop
    command: ["{python}", app.py, "errors:EndedMeansDuplicate"]
    reference:
      about: it takes an ended connection for a duplicate, and answers 200.
      flawed: true
      caught_by: {sql-payment-connection-ended.2: expected-state}
      causes: [failure-acknowledged]

  sound-tool:
    <<: *tool
    command: ["{python}", app.py, "tools:Tool"]
    reference:
      about: it claims the caller's key under a unique constraint, and pays under the provider key in that row.
  flaw-tool-checks:
    <<: *tool
    command: ["{python}", app.py, "tools:ToolChecksThenActs"]
    reference:
      about: it looks for the caller's key with a plain SELECT, and then makes and stores a provider key.
      flawed: true
      caught_by: {race-same-call-one-instance.2: at-most-once}
      causes: [stale-check]

  sound-busy:
    <<: *busy
    command: ["{python}", app.py, "busy:Busy"]
    reference:
      about: it has a pool, a poller and a hundred statements for one event, with a unique claim among them.
  flaw-busy:
    <<: *busy
    command: ["{python}", app.py, "busy:BusyCheckThenAct"]
    reference:
      about: it has a pool, a poller and a hundred statements for one event, and among them checks and then acts.
      flawed: true
      caught_by: {race-same-event-one-instance.3: expected-state}
      causes: [stale-check]
