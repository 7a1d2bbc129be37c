"""Prints docs/fixing-findings.md. The causes and their fixes come from the tables that the checks use."""

from markdown_table import table

from paylab.checks.causes import agents, beside_events, database, life_cycles, money, state
from paylab.checks.causes.cause import Cause

OPENING = """\
# Fixing findings

An **invariant** is a rule that must always be true, and a **violation** is a breach of one. Each violation names its
invariant and a likely **cause**. The trace proves that the invariant broke. The cause is paylab's guess at the bug, and
may be wrong. The [glossary](glossary.md) defines the other terms.

paylab blames a restart, a race condition or a lagging search only if the same target passed a case without that
circumstance. A run of one scenario may therefore give a less specific cause, or none. `review.html` draws each case,
and the finding's `rerun` command runs the case again.

This page is the output of `python scripts/fixes_page.py`.

## Invariants

An **intent** is one purchase or refund that the caller wants, however many calls that takes.

| Invariant | What must be true |
|---|---|
| `at-most-once` | An intent or a checkout moves money at most once, and exactly as asked. No money moves unasked. |
| `completes` | Once the faults stop and the caller retries, each intent is paid, or the provider refuses it. |
| `truthful-report` | A success has moved money by then. A failure moves none, then or later. A conflict moved none. |
| `truthful-lookup` | `found` means that money has moved. `not_found` means that none had moved when the lookup began. |
| `truthful-to-model` | What an agent shows its model about a payment is as true as a report must be. |
| `consistent-reply` | The text of an MCP reply and its structured content do not tell different outcomes. |
| `key-binds-amount` | A key that has paid never pays another amount or currency, nor reports one as paid. |
| `reconciles` | After its last reply was "failed", the target does not make the payment by itself. |
| `no-stray-hold` | In the end, no uncaptured authorisation is left on the card beside the purchase's own payment. |
| `expected-state` | Once the target has finished its work, each declared field matches the rules under `expect`. |
| `forgery-ignored` | A webhook with a bad or expired signature changes no declared field. |

A fix can introduce the opposite bug. An idempotency key that is hashed from the arguments merges two equal purchases,
and a webhook handler that always answers 200 loses events. After a fix, run every scenario again, not only the one that
failed.

For patterns to copy, see [`hardened`](../tool/paylab_tool/hardened.py) and the correct targets in
[`examples/`](../examples).

## When a case is inconclusive

| The finding says | What to do |
|---|---|
| a reply matches no outcome rule | Correct the drafted rule's outcome if need be, and paste it into `outcomes`. |
| the target never reached the provider | Give the target `{provider_url}`, or name the host under `intercept`. |
| the model never called the tool | Check which tools the agent offers it, and what their descriptions say. |
| the lab lacks an endpoint or parameter | See [what is modelled](stripe-dialect.md), and leave that call out. |
| the target stored nothing in its baseline | Check its event types, `database`, `metadata`, `:order` and `settled`. |
| the app's SDK refuses an event, or finds it empty | Set `api_version` to the version that the SDK was built for. |
| the target did not confirm its payment, or acknowledge an event | Read the target's answer and its output. |
| state seems to leak from one case into the next | Keep the target's files in `{state_dir}`. |
| `expect` does not say what should follow a short payment | Declare the rule `underpaid`, or `amount: any`. |
| an order is `trialing` or the like, and `expect` has no rule for that | Declare that rule. |
| a lease may yet expire | Set `recovers_within` to the number of seconds that the target needs to recover. |
| the target gave up on a request with no fault | Lower `--jobs`. The machine is too busy for the target's timeout. |
| no reply in time, or never settled | Raise `timeout`, or read the target's output in the finding. |
"""


def section(title: str, causes: dict[str, Cause]) -> str:
    rows = [[f"`{name}`", cause.likely, cause.fix] for name, cause in causes.items()]
    return f"## {title}\n\n{table(['Cause', 'What the trace suggests', 'Fix'], rows)}\n"


if __name__ == "__main__":
    print(
        OPENING,
        section("Causes in money and replies", money.CAUSES),
        section("Causes in storage", state.CAUSES),
        section("Causes in sessions, subscriptions and disputes", life_cycles.CAUSES),
        section("Causes in return URLs, actions, jobs and workers", beside_events.CAUSES),
        section("Causes between two SQL statements", database.CAUSES),
        section("Causes in agents", agents.CAUSES),
        sep="\n",
        end="",
    )
