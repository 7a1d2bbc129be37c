# The names that paylab 0.1.0 made public, which tests/test_public.py looks for in the live product.
# A name is never changed or taken out.
command_lines:
  paylab: [--version, -h, --help]
  paylab run: [-c, --config, --suite, --only, --target, --scenario, --runtime, --jobs, --shard, --keep, --out]
  paylab explore:
    [-c, --config, --target, --depth, --seed, --budget, --max-schedules, --no-prune, --runtime, --jobs, --shard, --out]
  paylab sequence: [--out, --adapter]
  paylab verify: []
  paylab report: []
  paylab merge: [--out]
  paylab list: [-c, --config, --markdown]
  paylab init: [-c, --config, --env, --http, --app, --compose, --ci]
  paylab up: [--tell]
  paylab_provider serve: [--host, --port, --control-port, --database]
  paylab_provider ledger: [--database]
  paylab_proxy serve: [--host, --port, --control-port, --tls-port, --provider, --toxiproxy]
  paylab_proxy toxics: [--control-port]
runtimes: [compose, process]

# By the key of a target in which they may stand.
placeholders:
  tool:
    command: &start [provider_url, provider_direct_url, provider_key, state_dir, host, port, database_url, database_name]
    setup: *start
    env: *start
    headers: [provider_key]
    charge: [key, amount, amount_decimal, currency, payment_method, tenant, provider_key, provider_url]
    refund: &of_a_payment
      [key, amount, amount_decimal, currency, payment_method, tenant, provider_key, provider_url, payment_id, charge_id]
    lookup: *of_a_payment
  app:
    command: &app_start
      [provider_url, provider_direct_url, provider_key, state_dir, host, port, database_url, database_name,
       webhook_secret]
    setup: *app_start
    env: *app_start
    headers: [provider_key]
    metadata: [order, amount, amount_decimal, currency]
    checkout: [order, key, amount, amount_decimal, currency, payment_method]
    expect:
      [order, payment_id, charge_id, currency, amount, paid, refunded, net, amount_decimal, paid_decimal,
       refunded_decimal, net_decimal]

pack_files:
  [review.html, note.pdf, boundary.txt, trace.jsonl, findings.json, junit.xml, summary.md, README.txt, logs, ran,
   sha256.json, pack.zip, public.zip]

# Each is a route, its body and the keys of its answer. They are sent in this order, and {name} is from an earlier one.
provider_routes:
  - [GET /health, null, [ok]]
  - - POST /payments
    - {amount: 1000, currency: usd, metadata: {order: "1"}, account: tenant-2, outcome: none}
    - &payment [id, charge, charge_id, status, amount, currency, paid, refunded, refund_pending, metadata, account]
  - ["POST /payments/{payment}/forecast", null, [events]]
  - ["POST /payments/{payment}/attempt", {outcome: declined}, *payment]
  - ["POST /payments/{payment}/attempt", {outcome: processing}, *payment]
  - [POST /resolve, {outcome: failed, payment: "{payment}"}, []]
  - ["POST /payments/{payment}/attempt", {outcome: succeeded}, *payment]
  - [POST /refunds, {payment: "{payment}", amount: 300, outcome: pending}, [id, stripe_id]]
  - [POST /resolve, {outcome: succeeded}, []]
  - [POST /refunds/R1/fail, null, []]
  - ["GET /webhook-events?after=0", null, [events]]
  - ["POST /webhook-events/{event}/twin", {id: evt_twin}, [seq, payment, event]]
  - [POST /clock, {advance_s: 1}, []]
  - [PUT /faults/f1, {kind: error-before-commit, scope: tagged, status: 429, stored: true}, []]
  - [POST /faults/f1/release, null, []]
  - [DELETE /faults/f1, null, [matched]]
  - ["GET /ledger?wait=1", null, [movements, payments, open]]
  - ["GET /events?after=0&wait=1", null, [events, clock_ns]]
provider_faults:
  [error-before-commit, error-after-commit, rollback, provider-crash, hold-in-provider, decline, processing,
   stale-reads, ignore-keys]
proxy_routes:
  - [GET /health, null, [ok]]
  - [GET /toxiproxy/proxies, null, []]
  - [PUT /hops/mine, {upstream: "{provider}"}, [port, far]]
  - [GET /hops/provider, null, [port, far]]
  - [PUT /hops/provider/lane, {listen: "{far}"}, []]
  - - PUT /rules/f1
    - {hop: provider, lane: "{far}", method: POST, path: /charges/*, nth: 2, attempts: 3, and_later: true}
    - []
  - [DELETE /rules/f1, null, [matched]]
  - [PUT /tls, {certificate: "{certificate}", key: "{key}"}, []]
  - ["GET /idle?wait=1", null, [idle]]
  - ["GET /events?after=0&wait=0", null, [events, clock_ns]]
# Of one charge that goes through.
service_events:
  provider.received: [seq, clock_ns, request, method, path, key, account]
  provider.moved: [id, kind, amount, currency, payment, account, key, request, seeded]
  provider.answered: [request, status, result, stored, key_expired, detail]
  tap.request: [seq, clock_ns, request, hop, method, path, query, key, body, fault]
  tap.passed: [request]
  tap.answered: [request, status, body]
  tap.ended: [request, how, delivered_bytes]

up:
  printed: [url, direct, key, tenant-2, control]
  commands:
    - help
    - lose-response method=POST path=/charges nth=2 attempts=3 hold_ms=20
    - cut-response keep_bytes=5
    - error-before-commit status=429 stored=true
    - faults
    - off f1
    - off cut-response
    - "off"
    # A setting that does not apply to its fault.
    - reset-response hold_ms=20
    - seed 1000
    - seed 1000 eur
    - resolve
    - resolve failed
    - clock 60
    - ledger
    - quit
faults_by_hand:
  [lose-request, lose-response, reset-request, reset-response, cut-response, hold-request, hold-response, late-commit,
   error-before-commit, error-after-commit, rollback, provider-crash, hold-in-provider, decline, processing,
   stale-reads, ignore-keys]

action:
  inputs:
    {config: paylab.yaml, command: run, runtime: process, shard: "", arguments: "", merge: "", out: evidence,
     artifact: evidence}
  outputs: [exit-code]
compose:
  services: [harness, provider, proxy]
  variables: [PAYLAB_DOCKER_SOCKET, PAYLAB_IMAGES, PAYLAB_CONTROL_TOKEN]

pytest:
  options: [--paylab, --paylab-suite, --paylab-out, paylab_files]
  members:
    [provider_url, provider_direct_url, provider_key, second_tenant_key, trace_path, ledger, requests, lose_response,
     lose_request, fault, seed_payment, resolve, advance_clock]

suites: [core, network, overlap, crashes, meaning, beyond, webhooks, simultaneous]
scenarios: [
  baseline, lost-after-commit, lost-before-commit, changed-amount, status-after-loss, reset-after-commit,
  reset-before-commit, cut-response-head, cut-response-body, lost-once, lost-twice, each-response-lost,
  each-request-fails, rate-limited, error-before-commit, error-after-commit, late-commit, late-commit-after-retry,
  reply-lost, cancelled, repeat-after-success, overlap-before-provider, overlap-in-provider, overlap-after-commit,
  overlap-two-instances, killed-before-commit, killed-request-lands, killed-after-commit, restart-after-success,
  provider-restart, provider-rollback, two-purchases, two-long-keys, changed-amount-after-success,
  changed-currency, declined, processing-succeeds, processing-fails, stale-search, stale-lookup, lookup-down,
  lookup-unpaid, amount-zero, amount-negative, amount-fractional, amount-boolean, amount-huge, key-unicode,
  key-spaces, key-line-break, key-longest, two-tenants, api-key-rejected, key-expired, provider-ignores-keys,
  provider-loses-key, retry-under-new-key, baseline-payment, life-cycle, duplicate, duplicate-after-restart,
  duplicate-under-new-id, two-orders, failed-payment, decline-then-success, slow-payment, interrupted-checkout,
  forged-wrong-secret, forged-no-signature, forged-empty-signature, forged-stale, forged-changed-body,
  secret-rotation-own-first, secret-rotation-own-last, out-of-order, late-success, late-failure,
  same-second-in-order, same-second-reversed, same-second-refund-in-order, same-second-refund-reversed,
  partial-refunds, partial-refund-repeated, partial-refunds-out-of-order, refund-fails-later, killed-on-ack,
  killed-on-refund-ack, write-fails, call-back-fails-refused, call-back-fails-down, call-back-fails-reset,
  each-call-back-fails, refund-call-back-fails, killed-in-call-back, webhook-before-response, duplicates-at-once,
  siblings-at-once, refunds-at-once, payment-and-refund-at-once
]
