# Why each survivor survives. A model read each one against the source and wrote these.
#   flawed    it can change money, a reply's outcome or declared storage for the worse, however hard that is to reach
#   sound     it can change one of these, but only as a correct target may. It counts as missed all the same.
#   wording   it changes a reply or a tool's description, but no outcome
#   harmless  it cannot change any of these under the target's entry in reference.yaml
- kind: harmless
  why: The value is never used, or means the same, such as a type alias or `frozen` on a class that nothing assigns to.
  mutants:
    shop.shop.Json-ee5293: Json = None
    shop.shop.Change-460514: frozen=None
    shop.shop.Change-083b65: frozen=False
    shop.shop.Change.event-1b4df5: another default, for a field that this shop never reads
    shop.shop.Change.created-40b2f7: another default, for a field that this shop never reads
    tool.orders.Order-cd3fd2: frozen=False
    tool.orders.Order-267c29: frozen=None
    tool.server.create_server.get_payment_status-efa12f: a lookup's payload is None
- kind: harmless
  why: It changes the default for a variable or an argument that the target's config always gives.
  mutants:
    shop.shop.Shop.__init__-ba1cea: WEBHOOK_SECRET
    shop.shop.Shop.__init__-47ca63: STATE_DIR
    tool.payments.state_dir-2633b4: STATE_DIR
    tool.payments.state_dir-84c784: STATE_DIR
    tool.providers.Provider._request-33ef80: PROVIDER_KEY
    tool.providers.Provider._request-871684: PROVIDER_KEY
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
- kind: sound
  why: It moves a limit that is the target's own choice. These are the wait for a lock, a body's size, a key's least length, and a second of a signature's age.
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
- kind: wording
  why: It changes a `detail` text, or the name of a field beside `status`.
  mutants:
    tool.hardened.Hardened.pay-0e5880: the name of `detail`
    tool.hardened.Hardened.pay-17bb79: the text
    tool.hardened.Hardened.look_up-f39b79: the text
    tool.hardened.Hardened.reconcile-07de6d: the text
    tool.payments.unknown-a360a2: the name of `detail`
    tool.payments.Payments.submit-5afe01: the text
    tool.payments.Payments.in_doubt-62db1f: no text
    tool.payments.Payments.report-141788: the name of `amount`
