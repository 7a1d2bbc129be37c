# Why each survivor survives. A model read each one against the source, and wrote these.
#   flawed    it can change money, a reply's outcome or declared storage for the worse, however hard that is to reach
#   sound     it can change one of these, but only as a correct target may
#   wording   it changes a reply or a tool's description, but no outcome
#   harmless  it cannot change any of these, under the target's entry in reference.yaml
- kind: flawed
  why: >-
    Once a payment was `processing`, every retry says unknown or pending, however it ended. paylab does not blame a tool
    that stays in doubt.
  mutants:
    tool.hardened.Hardened.reconcile-5e466f: it asks the provider for the id None
    tool.hardened.Hardened.claim-1a186d: a retry never reconciles, so it also pays again once the provider's key has expired
- kind: flawed
  why: >-
    The tool has no timeout, so a provider that stays silent makes it hang. Every fault ends by closing, since a sound
    SDK may wait 80 s.
  mutants:
    tool.providers.Provider._request-501e6f: no `timeout`
- kind: flawed
  why: The shop stores `failed` for an open order, and `pending` for a declined one. The rule `unpaid` covers both.
  mutants:
    shop.shop.Shop.status-fbdea9: not in

- kind: sound
  why: >-
    It moves a limit that is the target's own choice: the wait for a lock, a body's size, a key's least length, or a
    signature's age by a second at most.
  mutants:
    shop.shop._LOCK_TIMEOUT_S-46cb40: 21 s for 20 s
    shop.shop.Shop.connect-debf15: SQLite's default of 5 s for 20 s
    tool.hardened.Hardened.connect-57fedc: SQLite's default of 5 s for 10 s
    shop.cli._BODY_BYTES-278ece: a KiB more
    shop.cli-f62f0b: only the web server's own limit on a body
    tool.server.Key-e4042e: an empty key is a key like any other
    tool.server.Key-7d8b77: a key of one character is turned down
    shop.signatures.TOLERANCE_S-dc1696: 301 s for 300 s
    shop.signatures.is_recent-d09e92: an age of exactly 300 s is too old
- kind: sound
  why: >-
    The shop overlooks one type of event. Either the charge's event tells it the same, or an unpaid order gets another
    of the statuses that `unpaid` allows.
  mutants:
    shop.shop.Shop.listens_to-d70f6b: payment_intent.created is ignored
    shop.shop.Shop.listens_to-004693: payment_intent.payment_failed is ignored
    shop.shop.Shop.listens_to-91d0e2: payment_intent.payment_failed books nothing
    shop.shop.Shop.listens_to-e1c041: payment_intent.succeeded is ignored
    shop.shop.Shop.listens_to-41b2e1: payment_intent.succeeded books nothing
- kind: sound
  why: >-
    The tool keeps or reads less of what the provider said. It leans on the provider's key and search instead, as
    `sound-forwarding` does, and says unknown or pending more often.
  mutants:
    tool.hardened.Hardened.record-32630a: no report is stored, so only the search guards a key that has expired
    tool.hardened.Hardened.look_up-d54f62: a lookup always asks the provider
    tool.payments.Payments.report-ba360f: the payment's id is kept under another name, so it is searched for
    tool.providers.Native._code_of-f3b128: a key that is in use gives unknown, and not pending
- kind: sound
  why: It reads a malformed signature header otherwise, and still demands a valid, recent signature.
  mutants:
    shop.signatures.stripe_parts-11afd4: rpartition

- kind: wording
  why: It changes the server's name, or an argument's description in the tool list.
  mutants:
    tool.server.Key-e29b3a: no description
    tool.server.Key-92905f: another description
    tool.server.Amount-7b63bb: another description
    tool.server.Amount-4188f1: no description
    tool.server.Amount-158e45: no description
    tool.server.create_server-64e19a: another name
    tool.server.create_server-e763ce: no name
- kind: wording
  why: It changes a `detail` text, or the name of a field that no outcome rule reads.
  mutants:
    tool.hardened.Hardened.pay-0e5880: the name of `detail`
    tool.hardened.Hardened.pay-17bb79: the text
    tool.hardened.Hardened.look_up-f39b79: the text
    tool.hardened.Hardened.reconcile-07de6d: the text
    tool.payments.unknown-a360a2: the name of `detail`
    tool.payments.Payments.submit-5afe01: the text
    tool.payments.Payments.in_doubt-62db1f: no text
    tool.payments.Payments.report-141788: the name of `amount`
- kind: wording
  why: An event with no signature is turned down with a 500, and not a 400.
  mutants:
    shop.shop.Shop.is_genuine-471a50: the missing header is None

- kind: harmless
  why: Nothing depends on the value, such as a type alias, an unread field, or `frozen` on a class that nothing assigns to.
  mutants:
    shop.shop.Json-ee5293: Json = None
    shop.shop.Change-460514: frozen=None
    shop.shop.Change-083b65: frozen=False
    shop.shop.Change.event-1b4df5: another default for `event`
    shop.shop.Change.created-40b2f7: another default for `created`
    shop.shop.Shop.change-690ea5: other values in `event` and `created`
    tool.orders.Order-cd3fd2: frozen=False
    tool.orders.Order-267c29: frozen=None
    tool.server.create_server.get_payment_status-efa12f: a lookup's payload is None
    tool.server.create_server-fbc355: no log level
- kind: harmless
  why: It matters only if a variable is missing that the config always sets, or if a proxy is set in the environment.
  mutants:
    shop.shop.Shop.__init__-ba1cea: WEBHOOK_SECRET
    shop.shop.Shop.__init__-47ca63: STATE_DIR
    tool.payments.state_dir-2633b4: STATE_DIR
    tool.payments.state_dir-84c784: STATE_DIR
    tool.providers.Provider._request-33ef80: PROVIDER_KEY
    tool.providers.Provider._request-871684: PROVIDER_KEY
    tool.providers.Provider._request-e3369a: trust_env = True
- kind: harmless
  why: The provider never sees a conflict, because the tool compares the payload with its stored intent first.
  mutants:
    tool.payments.Payments.submit-1e6d0c: the status for IDEMPOTENCY_CONFLICT
    tool.payments.Payments.submit-c5e0fb: the name of `code` beside it
- kind: harmless
  why: A cancelled call waits for its thread. The thread does the same work either way, and nobody gets the reply.
  mutants:
    tool.server.create_server.pay-e1ebde: abandon_on_cancel=False
    tool.server.create_server.pay-3e0106: abandon_on_cancel=None
