# The keys and the listed values of the released schemas, by path. tests/support/schema_paths.py explains the paths.
# A name is never changed or taken out. Paths with the same names share them through an anchor.
paylab:
  keys:
    "": [targets, scenarios, secrets]
    targets *: [kind, command, service, builtin, provider, env, port, ready, headers, intercept, allow_ports, sidecars, setup, database, settled, timeout, start_timeout, setup_timeout, skip, reference, transport, path, discover, charge, refund, lookup, outcomes, recovers_within, webhook, signature, metadata, amount, currency, checkout, state, expect]
    targets * reference: [about, flawed, caught_by, holds]
    targets * charge: [tool, arguments, method, path, headers, json, outcomes]
    targets * charge outcomes []: [json, text, is_error, status, outcome]
    targets * refund: [tool, arguments, method, path, headers, json, outcomes]
    targets * refund outcomes []: [json, text, is_error, status, outcome]
    targets * lookup: [tool, arguments, method, path, headers, json, outcomes, of]
    targets * lookup outcomes []: [json, text, is_error, status, outcome]
    targets * outcomes []: [json, text, is_error, status, outcome]
    targets * checkout: [method, path, headers, json, order, payment_id]
    targets * expect: [unpaid, paid, part_refunded, refunded]
  values:
    targets * kind: [mcp, http, app]
    targets * provider: [stripe, native]
    targets * reference caught_by *: &caught_by [at-most-once, completes, truthful-report, truthful-lookup, key-binds-amount, reconciles, expected-state, forgery-ignored]
    targets * transport: [stdio, http]
    targets * charge method: &method [GET, POST, PUT, PATCH, DELETE, get, post, put, patch, delete]
    targets * charge outcomes [] outcome: [succeeded, failed, unknown, pending, conflict]
    targets * refund method: *method
    targets * refund outcomes [] outcome: [succeeded, failed, unknown, pending, conflict]
    targets * lookup method: *method
    targets * lookup outcomes [] outcome: [found, not_found, pending, unknown]
    targets * lookup of []: [charge, refund]
    targets * outcomes [] outcome: [succeeded, failed, unknown, pending, conflict]
    targets * signature: [both, stripe, standard-webhooks]
    targets * checkout method: *method
scenario:
  keys:
    "": [kind, name, asks, suite, assumes, operations, faults, steps, each, same_second, tries]
    faults []: [kind, request, attempts, and_later, hold_ms, keep_bytes, status, stored, if_unsent]
    faults [] request: [method, path, nth]
    steps []: [call, retry, lookup, release, resolve, restart, advance_clock_s, open, pay, decline, refund, fail_refund, deliver, redeliver, forge]
    steps [] call: &call [key, intent, amount, malformed_amount, currency, tenant, instance, must_complete, may_refuse, faults]
    steps [] call faults []: &faults [kind, request, attempts, and_later, hold_ms, keep_bytes, status, stored, if_unsent, while_held]
    steps [] call faults [] request: [method, path, nth]
    steps [] call faults [] while_held []: [call, lookup, kill, cancel]
    steps [] call faults [] while_held [] call: &call-again [key, intent, amount, malformed_amount, currency, tenant, instance, must_complete, may_refuse]
    steps [] call faults [] while_held [] lookup: *call-again
    steps [] retry: *call
    steps [] retry faults []: *faults
    steps [] retry faults [] request: [method, path, nth]
    steps [] retry faults [] while_held []: [call, lookup, kill, cancel]
    steps [] retry faults [] while_held [] call: *call-again
    steps [] retry faults [] while_held [] lookup: *call-again
    steps [] lookup: *call
    steps [] lookup faults []: *faults
    steps [] lookup faults [] request: [method, path, nth]
    steps [] lookup faults [] while_held []: [call, lookup, kill, cancel]
    steps [] lookup faults [] while_held [] call: *call-again
    steps [] lookup faults [] while_held [] lookup: *call-again
    steps [] open: [order, amount, currency, announce]
    steps [] pay: [order, processing, faults]
    steps [] pay faults []: *faults
    steps [] pay faults [] request: [method, path, nth]
    steps [] decline: [order]
    steps [] refund: [order, percent]
    steps [] fail_refund: [order]
    steps [] deliver: [of, type, order, reverse, copies, together, signing, kill_on_ack, fail_writes, faults]
    steps [] deliver faults []: *faults
    steps [] deliver faults [] request: [method, path, nth]
    steps [] redeliver: [of, type, order, reverse, copies, together, signing, kill_on_ack, fail_writes, faults, new_id]
    steps [] redeliver faults []: *faults
    steps [] redeliver faults [] request: [method, path, nth]
    steps [] forge: [order, signing]
  values:
    kind: [tool, app]
    operations []: [charge, refund]
    faults []: &faults-again [lose-request, lose-response, reset-request, reset-response, cut-response, hold-request, hold-response, late-commit, error-before-commit, error-after-commit, rollback, provider-crash, hold-in-provider, decline, processing, stale-reads, ignore-keys, lose-reply]
    faults [] kind: *faults-again
    faults [] request: [commit, any, each]
    faults [] request method: *method
    faults [] attempts: [call]
    faults [] status: [401, 429, 500, 503]
    faults [] if_unsent: [inconclusive, skipped, held]
    steps []: [call, retry, lookup, release, resolve, restart, open, pay, decline, refund, fail_refund, deliver, redeliver]
    steps [] call tenant: [1, 2]
    steps [] call instance: [1, 2]
    steps [] call faults []: *faults-again
    steps [] call faults [] kind: *faults-again
    steps [] call faults [] request: [commit, any, each]
    steps [] call faults [] request method: *method
    steps [] call faults [] attempts: [call]
    steps [] call faults [] status: [401, 429, 500, 503]
    steps [] call faults [] if_unsent: [inconclusive, skipped, held]
    steps [] call faults [] while_held []: [call, lookup, kill, cancel]
    steps [] call faults [] while_held [] call tenant: [1, 2]
    steps [] call faults [] while_held [] call instance: [1, 2]
    steps [] call faults [] while_held [] lookup tenant: [1, 2]
    steps [] call faults [] while_held [] lookup instance: [1, 2]
    steps [] call faults [] while_held [] kill: [target]
    steps [] call faults [] while_held [] cancel: [call]
    steps [] retry tenant: [1, 2]
    steps [] retry instance: [1, 2]
    steps [] retry faults []: *faults-again
    steps [] retry faults [] kind: *faults-again
    steps [] retry faults [] request: [commit, any, each]
    steps [] retry faults [] request method: *method
    steps [] retry faults [] attempts: [call]
    steps [] retry faults [] status: [401, 429, 500, 503]
    steps [] retry faults [] if_unsent: [inconclusive, skipped, held]
    steps [] retry faults [] while_held []: [call, lookup, kill, cancel]
    steps [] retry faults [] while_held [] call tenant: [1, 2]
    steps [] retry faults [] while_held [] call instance: [1, 2]
    steps [] retry faults [] while_held [] lookup tenant: [1, 2]
    steps [] retry faults [] while_held [] lookup instance: [1, 2]
    steps [] retry faults [] while_held [] kill: [target]
    steps [] retry faults [] while_held [] cancel: [call]
    steps [] lookup tenant: [1, 2]
    steps [] lookup instance: [1, 2]
    steps [] lookup faults []: *faults-again
    steps [] lookup faults [] kind: *faults-again
    steps [] lookup faults [] request: [commit, any, each]
    steps [] lookup faults [] request method: *method
    steps [] lookup faults [] attempts: [call]
    steps [] lookup faults [] status: [401, 429, 500, 503]
    steps [] lookup faults [] if_unsent: [inconclusive, skipped, held]
    steps [] lookup faults [] while_held []: [call, lookup, kill, cancel]
    steps [] lookup faults [] while_held [] call tenant: [1, 2]
    steps [] lookup faults [] while_held [] call instance: [1, 2]
    steps [] lookup faults [] while_held [] lookup tenant: [1, 2]
    steps [] lookup faults [] while_held [] lookup instance: [1, 2]
    steps [] lookup faults [] while_held [] kill: [target]
    steps [] lookup faults [] while_held [] cancel: [call]
    steps [] release: [holds]
    steps [] resolve: [succeeded, failed]
    steps [] restart: [target, provider]
    steps [] pay faults []: *faults-again
    steps [] pay faults [] kind: *faults-again
    steps [] pay faults [] request: [commit, any, each]
    steps [] pay faults [] request method: *method
    steps [] pay faults [] attempts: [call]
    steps [] pay faults [] status: [401, 429, 500, 503]
    steps [] pay faults [] if_unsent: [inconclusive, skipped, held]
    steps [] pay faults [] while_held []: [deliver, kill]
    steps [] deliver signing: [valid, rotated-first, rotated-last]
    steps [] deliver faults []: *faults-again
    steps [] deliver faults [] kind: *faults-again
    steps [] deliver faults [] request: [commit, any, each]
    steps [] deliver faults [] request method: *method
    steps [] deliver faults [] attempts: [call]
    steps [] deliver faults [] status: [401, 429, 500, 503]
    steps [] deliver faults [] if_unsent: [inconclusive, skipped, held]
    steps [] deliver faults [] while_held []: [deliver, kill]
    steps [] redeliver signing: [valid, rotated-first, rotated-last]
    steps [] redeliver faults []: *faults-again
    steps [] redeliver faults [] kind: *faults-again
    steps [] redeliver faults [] request: [commit, any, each]
    steps [] redeliver faults [] request method: *method
    steps [] redeliver faults [] attempts: [call]
    steps [] redeliver faults [] status: [401, 429, 500, 503]
    steps [] redeliver faults [] if_unsent: [inconclusive, skipped, held]
    steps [] redeliver faults [] while_held []: [deliver, kill]
    steps [] forge: &forge [wrong-secret, missing-signature, empty-signature, stale-signature, changed-body]
    steps [] forge signing: *forge
sequence:
  keys:
    "": [name, asks, order, signature, timeout, settle_timeout, steps]
    steps []: [name, event, again, signing, order, expect]
  values:
    signature: [both, stripe, standard-webhooks]
    steps [] signing: &signing [valid, rotated-first, rotated-last, wrong-secret, missing-signature, empty-signature, stale-signature, changed-body]
trace:
  keys:
    type=run.started: [type, case, ms, utc, format, command, runtime, versions, selection, shard]
    type=target.described: [type, case, ms, utc, name, kind, config, commit, reference, warnings, assumptions, planned, not_run]
    type=target.described reference: [about, flawed, caught_by, holds]
    type=run.finished: [type, case, ms, utc, coverage]
    type=run.failed: [type, case, ms, utc, reason]
    type=case.started: [type, case, ms, utc, target, scenario, kind, operation, order, attempt, rerun_because, baseline, probe, trial, suite, asks, assumes, definition, promised, keyed, recovers_within, rerun]
    type=case.skipped: [type, case, ms, utc, reason]
    type=case.doubted: [type, case, ms, utc, reason]
    type=case.finished: [type, case, ms, utc, logs, output]
    type=case.aborted: [type, case, ms, utc, reason]
    type=part.started: [type, case, ms, utc, name, id, image, isolated]
    type=part.killed: [type, case, ms, utc, name]
    type=part.exited: [type, case, ms, utc, name, code]
    type=target.settled: [type, case, ms, utc]
    type=clock.advanced: [type, case, ms, utc, seconds]
    type=ledger: [type, case, ms, utc, when, movements, payments]
    type=ledger movements []: [id, kind, amount, currency, payment, account, key, request, seeded, reversed]
    type=ledger payments []: [id, charge, status, amount, currency, paid, refunded]
    type=fault.armed: [type, case, ms, utc, fault, kind, selector, toxics, status, while_held, if_unsent]
    type=fault.disarmed: [type, case, ms, utc, fault, matched]
    type=fault.released: [type, case, ms, utc, fault]
    type=reply.dropped: [type, case, ms, utc, fault]
    type=call.sent: [type, case, ms, utc, call, operation, intent, key, amount, currency, instance, must_complete, may_refuse, request]
    type=call.ended: [type, case, ms, utc, call, how, outcome, reply, elapsed_ms]
    type=call.ended reply: [texts, structured, is_error, status]
    type=mcp.message: [type, case, ms, utc, direction, instance, message]
    type=tap.request: [type, case, ms, utc, request, hop, method, path, query, key, body, fault]
    type=tap.passed: [type, case, ms, utc, request]
    type=tap.answered: [type, case, ms, utc, request, status, body]
    type=tap.unreachable: [type, case, ms, utc, request]
    type=tap.left: [type, case, ms, utc, request, unread]
    type=tap.ended: [type, case, ms, utc, request, how, delivered_bytes]
    type=tap.refused: [type, case, ms, utc, detail]
    type=tap.broken: [type, case, ms, utc, detail]
    type=provider.received: [type, case, ms, utc, request, method, path, key, account]
    type=provider.answered: [type, case, ms, utc, request, status, result, stored, key_expired, detail]
    type=provider.moved: [type, case, ms, utc, id, kind, amount, currency, payment, account, key, request, seeded, reversed]
    type=provider.refused: [type, case, ms, utc, request, detail]
    type=provider.reversed: [type, case, ms, utc, id]
    type=provider.fault: [type, case, ms, utc, fault, request]
    type=app.rules: [type, case, ms, utc, queries, settled, expect, checkout]
    type=step.began: [type, case, ms, utc, step, label, try_number]
    type=order.opened: [type, case, ms, utc, order, stored_as, payment, amount, currency]
    type=webhook.caused: [type, case, ms, utc, event, event_type, order, change, created, twin_of]
    type=delivery.sent: [type, case, ms, utc, delivery, event, event_type, order, signing, why, faulted, together]
    type=delivery.ended: [type, case, ms, utc, delivery, status, elapsed_ms]
    type=writes.failing: [type, case, ms, utc, tables]
    type=writes.restored: [type, case, ms, utc]
    type=app.state: [type, case, ms, utc, step, order, settled, state, several, ledger, expected]
    type=app.state ledger: [payment_id, charge_id, amount, currency, paid, refunded]
  values:
    type=target.described reference caught_by *: *caught_by
    type=case.started operation: [charge, refund]
    type=ledger when: [start, step, final]
    type=ledger movements [] kind: [charge, refund]
    type=fault.armed kind: *faults-again
    type=fault.armed if_unsent: [held, violated, inconclusive, skipped]
    type=call.sent operation: [charge, refund, lookup]
    type=call.ended how: [replied, no-reply, cancelled, deadline]
    type=call.ended outcome: &outcome [succeeded, failed, unknown, pending, conflict, found, not_found, unmatched]
    type=mcp.message direction: [sent, received]
    type=tap.ended how: [delivered, closed, reset, abandoned]
    type=provider.answered result: [ok, replayed, conflict, in_flight, refused, error, unmodelled]
    type=provider.moved kind: [charge, refund]
    type=delivery.sent signing: *signing
    type=delivery.sent why: [first, duplicate, retry, forged]
findings:
  keys:
    "": [format, complete, findings]
    findings []: [target, scenario, verdict, violations, outcomes, ledger, doubts, notes, skipped_because, output, claims, reconciliation, provider_keys, comparison, queries, tries, case, kind, operation, suite, asks, assumes, attempts, rerun, expectation]
    findings [] violations []: [message, lines, invariant, expected, observed, cause, likely, fix]
    findings [] ledger []: [id, kind, amount, currency]
    findings [] doubts []: [message, lines, code, output, next_step]
    findings [] notes []: [message, lines]
    findings [] claims []: [call, operation, intent, outcome, reply, line]
    findings [] reconciliation []: [intent, told, movements, state]
    findings [] comparison: [step, label, order, standing, fields, line]
    findings [] comparison fields []: [name, expected, stored, agrees]
  values:
    findings [] verdict: [held, violated, inconclusive, skipped]
    findings [] violations [] invariant: *caught_by
    findings [] outcomes []: *outcome
    findings [] ledger [] kind: [charge, refund]
    findings [] doubts [] code: [target, baseline, unsent, unfired, timeout, unmodelled, unmatched, attribution, lasting, unfinished]
    findings [] claims [] outcome: *outcome
    findings [] reconciliation [] told: *outcome
    findings [] reconciliation [] state: [agreed, unconfirmed, contradicted, excess]
    findings [] operation: [charge, refund]
    findings [] expectation: [planted, uncaught, tolerated]
manifest:
  keys:
    "": [format, files, beside, versions, images, commits]
  values: {}
