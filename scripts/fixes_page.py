"""Prints docs/fixing-findings.md. The causes and their fixes come from the tables that the checks use."""

from paylab.checks.causes import beside_events, database, life_cycles, money, state
from paylab.checks.causes.cause import Cause

OPENING = """\
# Fixing findings

A violation names the invariant that broke, and a likely cause. The invariant is proven by the trace. The cause is our
reading of it, and may be wrong. One that blames a restart, a race or a lagging search is named only if a case without
that held on the same target. So a run of one scenario may give a plainer cause, or none.
`review.html` draws the case, and its `rerun` line plays it again.

This page is the output of `python scripts/fixes_page.py`.

## Invariants

| Invariant | Holds when |
|---|---|
| `at-most-once` | an intent or a checkout moved money at most once, just as it was asked, and no money moved unasked |
| `completes` | once faults stop and the caller retries, each intent is paid, or refused by the provider |
| `truthful-report` | a success has its movement by then; a failure has none, then or later; a conflict moved nothing |
| `truthful-lookup` | `found` has a movement by then; `not_found` had none when the lookup began |
| `key-binds-amount` | a key that has moved money moves no other amount or currency, and reports none as done |
| `reconciles` | the target does not pay by itself after its last word was "failed" |
| `no-stray-hold` | in the end, no uncaptured authorisation is left beside a purchase's own payment |
| `expected-state` | once the target has settled, each declared field is what the product rules say |
| `forgery-ignored` | a badly signed or stale delivery changes no declared field |

One fix can open the opposite hole. A key that is hashed from the arguments merges two purchases, and a handler that
always answers 200 loses events. Run every scenario again after a fix, not only the one that failed.

For patterns to copy, see [`hardened`](../tool/paylab_tool/hardened.py) and the sound targets in
[`examples/`](../examples).

## When a case is inconclusive

| It says | Do this |
|---|---|
| a reply matches no outcome rule | read the drafted rule, correct its outcome if need be, and paste it |
| the target never reached the provider | pass it `{provider_url}`, or name the host under `intercept` |
| the lab lacks an endpoint or parameter | see [what is modelled](stripe-dialect.md); turn that call off in the lab |
| the target stored nothing in its baseline | check its event types, `database`, `metadata`, `:order` and `settled` |
| the app's SDK refuses an event, or finds it empty | set `api_version` to the SDK's own |
| the target did not confirm its payment, or acknowledge an event | read its answer and its output |
| state seems to leak from one case into the next | keep its files in `{state_dir}` |
| `expect` does not say what should follow a short payment | declare the rule `underpaid`, or `amount: any` |
| an order is `trialing` or the like, and `expect` has no rule for that | declare that rule |
| a lease may yet expire | set `recovers_within` to the seconds that the target needs |
| the target gave up on a request with no fault | the machine is too busy for its timeout; lower `--jobs` |
| no reply in time, or never settled | raise `timeout`, or look at the target's output in the finding |
"""


def table(title: str, causes: dict[str, Cause]) -> str:
    rows = [f"| `{name}` | {cause.likely} | {cause.fix} |" for name, cause in causes.items()]
    return "\n".join([f"## {title}", "", "| Cause | What the trace suggests | Fix |", "|---|---|---|", *rows, ""])


if __name__ == "__main__":
    print(
        OPENING,
        table("Causes in money and replies", money.CAUSES),
        table("Causes in storage", state.CAUSES),
        table("Causes in sessions, subscriptions and disputes", life_cycles.CAUSES),
        table("Causes in return URLs, actions, jobs and workers", beside_events.CAUSES),
        table("Causes between two SQL statements", database.CAUSES),
        sep="\n",
        end="",
    )
