"""Clean config, scenario and sequence files, and a way to see how the command refuses an invalid one."""

from click.testing import CliRunner

from paylab.cli import cli
from support.runs import ROOT

CONFIG = """\
targets:
  my-tool:
    kind: mcp                       # or http
    command: [node, server.js]      # or, under Compose, service: my-tool
    transport: stdio                # or http, listening on {port}
    provider: stripe                # the dialect it speaks: stripe or native
    env: {STRIPE_KEY: "{provider_key}", STRIPE_URL: "{provider_url}", DATA: "{state_dir}"}
    # intercept: [api.stripe.com]   # for a target with no base-URL setting
    charge:
      tool: create_payment
      arguments: {order_id: "{key}", amount: "{amount}", currency: "{currency}", card: "{payment_method}"}
    refund:                         # charge, refund and lookup are each optional
      tool: create_refund
      arguments: {payment_intent: "{payment_id}", amount: "{amount}", request_id: "{key}"}
    outcomes:                       # first match wins; json looks in structured content, then in JSON text
      - {json: {status: succeeded}, outcome: succeeded}
      - {text: "timed out", outcome: unknown}
      - {text: "Failed to", outcome: failed}
"""

APP_CONFIG = """\
targets:
  my-shop:
    kind: app
    command: [python, shop.py]
    provider: stripe
    env: {PORT: "{port}", DB: "{state_dir}/shop.db", SECRET: "{webhook_secret}", STRIPE_URL: "{provider_url}"}
    ready: /healthz
    webhook: /stripe/webhook
    metadata: {order_id: "{order}"} # put on each payment, and so on its charge
    database: "sqlite:///{state_dir}/shop.db"
    state:                          # read-only SQL, with :order and :payment_id bound; no row is null
      status: select status from orders where id = :order
      credits: select coalesce(sum(amount), 0) from credits where order_id = :order
    settled: select count(*) = 0 from jobs where not done
    expect:                         # the product rules, by what the ledger says; a list means any of
      unpaid: {status: [null, pending, failed], credits: 0}
      paid: {status: paid, credits: "{paid}"}
      part_refunded: {status: paid, credits: "{net}"}
      refunded: {status: refunded, credits: 0}
"""

SCENARIO = """\
name: mine
asks: Is the café's order 🧾 paid once?
steps:
  - call:
      key: commande-été
      amount: 1500
      currency: eur
      faults:
        - kind: lose-response
          attempts: 2
  - retry: {key: commande-été, amount: 1500, currency: eur}
  - release
"""

SEQUENCE = (ROOT / "examples" / "webhooks" / "sequence.json").read_text()


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(folder, *arguments, command="run"):
    """What the command says as it turns its input down, which it must do before it starts anything."""
    out = folder / "evidence"
    result = CliRunner().invoke(cli, [command, "--out", str(out), *map(str, arguments)])
    assert result.exit_code == 2, result.output
    assert result.stderr.startswith("BAD INPUT  "), result.output
    assert not out.exists()
    return result.stderr
