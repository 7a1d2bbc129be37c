"""`deliver` and `redeliver`: sends the chosen events in the way that the step says."""

from contextlib import suppress
from fnmatch import fnmatchcase

from paylab.clients.storage import Storage, Unreadable
from paylab.config.fault import Fault
from paylab.config.steps import Delivery, Redelivery
from paylab.errors import NotApplicable, Unsupported
from paylab.play.stage_context import StageContext
from paylab.play.state import read_if_changed, read_state
from paylab.play.steps.approval import deliver_new_events
from paylab.play.steps.call_orders import prepare_held_orders
from paylab.play.steps.kills import deliver_and_kill
from paylab.play.steps.together import send_together
from paylab.play.steps.under_faults import under_faults
from paylab.play.steps.writes import failing_writes
from paylab.play.webhooks import PendingEvent


def deliver(context: StageContext, how: Delivery) -> None:
    prepare_held_orders(context, how.faults)
    chosen, known = _chosen(context, how), len(context.feed.events)
    is_plain = not (how.model_fields_set or isinstance(how, Redelivery))
    may_capture = is_plain and any(each.held for each in context.lab.ledger().payments)
    events = [event for event in (chosen[::-1] if how.reverse else chosen) for _ in range(how.copies)]
    tables = _tables_of(context, how.fail_writes, chosen[0]) if how.fail_writes else {}
    on_deliveries = [fault for fault in how.faults if fault.on_hop == "webhook"]
    if lacking := [
        each.request for each in on_deliveries if isinstance(each.request, int) and each.request > len(events)
    ]:
        raise NotApplicable(f"step {context.step} has no delivery {lacking[0]} to fault")
    context.queue.connect(how.instance)
    if how.kill:
        deliver_and_kill(context, events, how.signing, how.kill)
        context.queue.retry([], how.signing)
        return
    on_its_work = [fault for fault in how.faults if fault.on_hop != "webhook"]
    # Any event may be the only one to come again, so it is no excuse that the next one mends what it has broken.
    may_be_last = isinstance(how, Redelivery) and not (how.faults or tables)
    has_rivals, taken_by_rivals = any(fault.has_rivals for fault in how.faults), list[PendingEvent]()
    with under_faults(context, on_its_work, events=len(events)), failing_writes(context, tables):
        if how.together:
            send_together(context, events, how.signing)
        for number, event in enumerate([] if how.together else events, 1):
            if event in taken_by_rivals:
                continue
            if how.kill_on_ack:
                context.queue.kill_on_ack.add(event)
            with under_faults(context, [fault for fault in on_deliveries if _takes(fault, number)]):
                unsent = [each for each in events if not each.sent and each is not event]
                context.queue.send(event, how.signing, how.instance)
                taken_by_rivals += [each for each in unsent if each.sent and has_rivals]
            if context.is_baseline and context.target.fields:
                # This tells an event that is refused and ignored from one that is refused and applied.
                read_state(context, context.orders.all, context.lab.ledger(), False, may_lack_tables=True)
            elif may_be_last and number < len(events) and not context.queue.owed:
                read_if_changed(context)
    context.queue.retry([] if how.faults or tables else events, how.signing)
    if may_capture:
        # The events of a capture that a handler makes are a part of the payment, so later steps must find them sent.
        context.settle()
        deliver_new_events(context, known)


def _takes(fault: Fault, number: int) -> bool:
    """`any` is each delivery of the step, but a hold takes one."""
    return fault.request == number or (fault.request == "any" and (number == 1 or not fault.held_steps))


def _chosen(context: StageContext, how: Delivery) -> list[PendingEvent]:
    again, offset = isinstance(how, Redelivery), context.orders.offset
    orders = {each.name for each in context.orders.of_this_try if how.order in (None, each.number - offset)}
    if not (how.model_fields_set or again):
        orders -= {each.name for each in context.orders.all if each.is_paid_early}
    try:
        wanted, withheld = map(context.lab.dialect.event_glob, (how.type, how.withhold))
    except Unsupported:
        if how.optional and not how.fail_writes:
            return []
        raise
    chosen = [
        event
        for event in context.feed.events
        if event.sent == again and event.order in orders and fnmatchcase(event.type, wanted)
        if not fnmatchcase(event.type, withheld)
        if not how.of or not {event.change, event.change.partition("-")[0]}.isdisjoint(how.of)
    ]
    if not chosen and (how.model_fields_set or again) and (not how.optional or how.fail_writes):
        among = " among the target's `events`" if context.target.events else ""
        raise NotApplicable(f"step {context.step} finds no such event to {'repeat' if again else 'deliver'}{among}")
    return [context.feed.twin(event) for event in chosen] if isinstance(how, Redelivery) and how.new_id else chosen


def _tables_of(context: StageContext, field: str, event: PendingEvent) -> dict[Storage, list[str]]:
    assert context.host.storage is not None
    order = next(each for each in context.orders.all if each.name == event.order)
    parameters = context.orders.ledger_of(order).ids
    with suppress(Unreadable):
        if tables := context.host.storage.tables_read(context.target.queries[field], parameters):
            return {context.host.storage: tables}
    raise NotApplicable(f"the query of `{field}` reads no table that exists by then")
