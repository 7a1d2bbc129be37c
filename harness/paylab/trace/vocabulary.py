"""The words that config, trace and findings share."""

from typing import Literal

Verdict = Literal["held", "violated", "inconclusive", "skipped"]
Invariant = Literal[
    "at-most-once",
    "completes",
    "truthful-report",
    "truthful-lookup",
    "key-binds-amount",
    "reconciles",
    "expected-state",
    "forgery-ignored",
]
MoneyKind = Literal["charge", "refund"]
ReportedOutcome = Literal["succeeded", "failed", "unknown", "pending", "conflict"]
LookupOutcome = Literal["found", "not_found", "pending", "unknown"]
Outcome = Literal[ReportedOutcome, LookupOutcome, "unmatched"]

# The suite of the scenarios that `paylab explore` writes.
EXPLORED_SUITE = "explored"

NetworkFault = Literal[
    "lose-request",
    "lose-response",
    "reset-request",
    "reset-response",
    "cut-response",
    "hold-request",
    "hold-response",
    "late-commit",
]
ProviderFault = Literal[
    "error-before-commit",
    "error-after-commit",
    "rollback",
    "provider-crash",
    "hold-in-provider",
    "decline",
    "processing",
    "stale-reads",
    "ignore-keys",
]
FaultKind = Literal[NetworkFault, ProviderFault, "lose-reply"]

# Its scenarios sample a race, so reports keep them apart.
SAMPLED_SUITE = "simultaneous"
