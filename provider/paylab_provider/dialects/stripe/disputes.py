"""/v1/disputes, and a dispute from its opening to its end. Its money is in the balance, and is no movement."""

from paylab_provider.core.dialect import Call
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.records import Charge, Payment
from paylab_provider.core.refusals import Json, WrongState
from paylab_provider.dialects.stripe import accounts, announcements, crud, objects, params
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch
from paylab_provider.dialects.stripe.pricing import DAY_S
from paylab_provider.dialects.stripe.records import is_intent, new_id
from paylab_provider.dialects.stripe.resources import EVIDENCE, Dispute

TO_RESPOND_S = 9 * DAY_S
CLOSED = ("lost", "warning_closed", "won")
# Stripe's test mode decides a dispute whose `uncategorized_text` is one of these.
TEST_EVIDENCE = {"winning_evidence": True, "losing_evidence": False}
UPDATE = {
    **params.METADATA,
    "evidence": params.hash_of(
        {**params.each(EVIDENCE, params.TEXT), **params.each("appeal enhanced_evidence", params.unmodelled)}
    ),
    "intended_submission_method": params.ignored,
    "submit": params.boolean,
}


def open_dispute(ledger: Ledger, payment: Payment, amount: int | None = None, reason: str = "fraudulent") -> None:
    """An `inquiry` takes no money."""
    charge = ledger.store.get(Charge, payment.charge)
    if not charge or not charge.paid or "dispute" in charge.details:
        raise WrongState("Only a payment that was paid can be disputed, and only once")
    if (amount or 0) > charge.paid:
        raise WrongState(f"Only {charge.paid} was paid, so {amount} cannot be disputed")
    is_inquiry, due_s = reason == "inquiry", ledger.store.now_s() + TO_RESPOND_S
    members = {
        **{f"_{name}": payment.details.get(name) for name in ("customer", "invoice", "session", "subscription")},
        "_payment": payment.id,
        "amount": amount or charge.paid,
        "charge": charge.id,
        "currency": charge.currency,
        "evidence_details": {
            "due_by": due_s,
            "enhanced_eligibility": {},
            "has_evidence": False,
            "past_due": False,
            "submission_count": 0,
            "submission_method": "not_submitted",
        },
        "is_charge_refundable": is_inquiry,
        "payment_intent": payment.id if is_intent(payment) else None,
        "reason": "fraudulent" if is_inquiry else reason,
        "status": "warning_needs_response" if is_inquiry else "needs_response",
    }
    dispute = crud.new(ledger, Dispute, {}, **members)
    charge.details = charge.details | {"dispute": dispute.id}
    ledger.store.put(charge)
    if not is_inquiry:
        _adjust(ledger, dispute, -dispute["amount"], "dispute")
    announcements.save(
        ledger, dispute, "charge.dispute.created", *([] if is_inquiry else ["charge.dispute.funds_withdrawn"])
    )


def close(ledger: Ledger, dispute: Dispute, *, won: bool) -> None:
    _require_open(dispute)
    if dispute["status"].startswith("warning_"):
        dispute["status"] = "warning_closed"
    else:
        dispute.details |= {"status": "won" if won else "lost", "is_charge_refundable": won}
    is_reinstated = dispute["status"] == "won"
    if is_reinstated:
        _adjust(ledger, dispute, dispute["amount"], "dispute_reversal")
    announcements.save(
        ledger, dispute, *(["charge.dispute.funds_reinstated"] if is_reinstated else []), "charge.dispute.closed"
    )


def require_refundable(ledger: Ledger, charge_id: str) -> None:
    if any(not dispute["is_charge_refundable"] for dispute in ledger.find(Dispute, **{"details.charge": charge_id})):
        raise WrongState(f"Charge {charge_id} has been charged back; cannot issue a refund.", code="charge_disputed")


def _require_open(dispute: Dispute) -> None:
    if dispute["status"] in CLOSED:
        raise WrongState("This dispute is already closed")


def _adjust(ledger: Ledger, dispute: Dispute, amount: int, category: str) -> None:
    entry = accounts.transaction(new_id("txn"), dispute, amount, dispute["currency"], ledger.store.now_s())
    dispute["balance_transactions"] = [
        *dispute["balance_transactions"],
        entry | {"reporting_category": category, "type": "adjustment"},
    ]


routes = Endpoints()

DISPUTES = crud.Crud(routes, "/v1/disputes", Dispute)
DISPUTES.retrieves()
DISPUTES.lists(params.each("charge payment_intent", params.ID))


@routes.add("POST /v1/disputes/<dispute_id>", UPDATE)
def update(call: Call, values: Json, dispute_id: str) -> Json:
    dispute = fetch(call.ledger, Dispute, dispute_id)
    evidence = params.picked(values.get("evidence") or {}, EVIDENCE.split())
    amend(dispute, values)
    submits = values.get("submit", bool(evidence))
    if evidence or submits:
        _require_open(dispute)
        details = dispute["evidence_details"]
        dispute["evidence"] = dispute["evidence"] | evidence
        dispute["evidence_details"] = details | {
            "has_evidence": True,
            "submission_count": details["submission_count"] + submits,
        }
    if submits:
        dispute["evidence_details"] = dispute["evidence_details"] | {"submission_method": "manual"}
        dispute["status"] = dispute["status"].replace("needs_response", "under_review")
    announcements.save(call.ledger, dispute, "charge.dispute.updated")
    answer = objects.render(call.ledger.store, dispute)
    if submits and (text := dispute["evidence"]["uncategorized_text"]) in TEST_EVIDENCE:
        close(call.ledger, dispute, won=TEST_EVIDENCE[text])
    return answer


@routes.add("POST /v1/disputes/<dispute_id>/close")
def concede(call: Call, values: Json, dispute_id: str) -> Dispute:
    close(call.ledger, dispute := fetch(call.ledger, Dispute, dispute_id), won=False)
    return dispute
