"""Why the storage is wrong after a buyer's visit, a change that the app started, a job, or a worker's death."""

from paylab.checks.causes.cause import Cause
from paylab.trace import app_events as ae
from paylab.trace import events as ev
from paylab.trace import order_events as oe
from paylab.trace.timeline import Timeline, satisfies
from paylab.trace.vocabulary import WORKER_PREFIX

_ONE_FUNCTION = "Let both go through one function, which acts only if it inserts the provider's id under a unique key."

CAUSES: dict[str, Cause] = {
    "return-trusted": Cause(
        "a visit to the return URL was taken for proof of payment",
        "Fetch the session from the provider, and grant only what it says is paid and still stands.",
    ),
    "return-counted": Cause("a visit to the return URL applied a payment, or sent its mail, once more", _ONE_FUNCTION),
    "action-misrecorded": Cause(
        "the app's own request and the events that it caused disagree, or were both applied", _ONE_FUNCTION
    ),
    "job-counted": Cause("a job applied a change, or sent its mail, though an event or another run had", _ONE_FUNCTION),
    "job-misreads": Cause(
        "a job left the storage other than the provider's records say",
        "Have the job fetch the current objects, and derive the state from them as the handler does.",
    ),
    "job-lost-with-worker": Cause(
        "a worker took its job off the queue before the work was done, so the job died with it",
        "Remove a job only after its work is committed, and put unfinished jobs back when a worker starts.",
    ),
    "job-applied-again": Cause(
        "a job that came again after its worker's death was applied again",
        "A queue delivers at least once. Insert the change's own id under a unique constraint, as it is applied.",
    ),
    "effect-repeated": Cause(
        "a mail or a request went out for each event, and not once for the change",
        "Send only if this delivery is the one that applied the change, or from an outbox row that it inserted.",
    ),
    "effect-missing": Cause(
        "the change was stored, and its mail or request never went out",
        "Insert an outbox row in the transaction that applies the change, and remove it once it is sent.",
    ),
}


def that_fit(timeline: Timeline, read: oe.StateRead, since_ms: float) -> dict[str, bool]:
    """`since_ms` is when the order was last as expected."""
    case, has_excess = timeline.case, timeline.has_excess(read)
    recent = {each.purpose for each in case.of(ae.FlowSent) if since_ms < each.ms < read.ms}
    wrong = [name for name, due in (read.expected or {}).items() if not satisfies(read.state, {name: due})]
    only_effects = bool(wrong) and set(wrong) <= set(timeline.rules.effects)
    killed = [each.name for each in case.of(ev.PartKilled) if since_ms < each.ms < read.ms]
    worker_alone = bool(killed) and all(name.startswith(WORKER_PREFIX) for name in killed)
    is_bought = bool(read.ledger and read.ledger.order_status in ("paid", "active"))
    # The visit or the job may have come first, and left all as it should be.
    earlier = {each.purpose for each in case.of(ae.FlowSent) if each.ms < read.ms}
    is_repeat = any(each.sent.why == "duplicate" and since_ms < each.sent.ms < read.ms for each in timeline.genuine)
    counted = (recent if is_repeat else earlier) if has_excess else set()
    return {
        "return-counted": "visit" in counted and is_bought,
        "return-trusted": "visit" in recent and not is_bought,
        "job-counted": "job" in counted and is_bought,
        "effect-repeated": only_effects and has_excess,
        "effect-missing": only_effects and not has_excess,
        "job-misreads": "job" in recent,
        "action-misrecorded": "action" in recent,
        "job-applied-again": worker_alone and has_excess,
        "job-lost-with-worker": worker_alone,
    }
