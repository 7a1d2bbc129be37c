"""Takes an app through a scenario's steps, and reads its storage after each."""

import itertools
import json
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from jsonpointer import JsonPointerException, resolve_pointer

from paylab.clients.storage import Locked, Unreadable
from paylab.config.app_scenario import AppScenario, AppStep, Delivery, Forge, Open, Redelivery
from paylab.config.app_target import AppTarget, Checkout
from paylab.config.placeholders import as_text, fill_text
from paylab.config.scenario import Fault
from paylab.errors import NotApplicable, TargetError
from paylab.play.app_dispatch import Dispatch, Habits
from paylab.play.app_orders import Order, Orders, Parcel
from paylab.play.faults import RequestFilter
from paylab.play.host import Host
from paylab.play.lab import PAYMENT_METHOD
from paylab.play.waiting import polls
from paylab.trace import app_events as app
from paylab.trace.case import Case
from paylab.trace.timeline import Timeline

# An app may answer an event with a call that causes another, as a capture does. It must not do so for ever.
_MOST_ROUNDS = 5
_SHOWN_REPLY_CHARACTERS = 200


class AppPlayer:
    def __init__(self, host: Host, target: AppTarget, scenario: AppScenario, habits: Habits) -> None:
        self._host, self._lab, self._recorder = host, host.lab, host.lab.recorder
        self._target, self._scenario, self._habits = target, scenario, habits
        self._orders = Orders(host.lab, scenario.same_second)
        self._dispatch = Dispatch(host, target, self._orders, habits)
        self._step_numbers = itertools.count(1)
        self._step = 0
        self._try = 1

    def play(self) -> None:
        target = self._target
        self._recorder.record(
            app.RulesDeclared(
                queries=target.state,
                settled=target.settled,
                expect=target.expect.declared,
                checkout=bool(target.checkout),
            )
        )
        self._host.open()
        try:
            self._dispatch.courier.ensure_ready()
            tries = 1 if target.shared_fields else self._scenario.tries
            for number in range(1, tries + 1):
                self._try = number
                for step in self._scenario.steps:
                    self._take(step)
                self._deliver_the_rest()
                if number < tries and self._has_tried_enough():
                    break
            self._finish()
        except TargetError:
            self._host.break_off(self._dispatch.faults)
            raise
        finally:
            self._dispatch.courier.close()

    @property
    def _offset(self) -> int:
        """Each try has orders of its own."""
        return (self._try - 1) * self._scenario.order_count

    def _begin(self, label: str) -> None:
        self._step = next(self._step_numbers)
        try_number = self._try if self._scenario.tries > 1 else None
        self._recorder.record(app.StepBegan(step=self._step, label=label, try_number=try_number))

    def _take(self, step: AppStep) -> None:
        self._begin(_label(step))
        if step.about:
            number = self._offset + step.about.order
            if number not in self._orders.by_number:
                self._open(number, step)
            self._change(self._orders.by_number[number], step)
        elif step.delivery:
            self._deliver(step.delivery)
        else:
            self._dispatch.restart()
        self._read_state()

    def _open(self, number: int, step: AppStep) -> None:
        asked, name = step.open or Open(), f"order-{number}"
        order = Order(name, name, asked.amount or self._target.amount, asked.currency or self._target.currency)
        self._orders.by_number[number] = order
        if self._target.checkout:
            self._check_out(order, self._target.checkout, step)
        else:
            self._orders.open(
                order, {key: fill_text(text, order.values) for key, text in self._target.metadata.items()}
            )
        self._recorder.record(
            app.OrderOpened(
                order=name,
                stored_as=order.stored_as,
                payment=order.payment,
                amount=order.amount,
                currency=order.currency,
            )
        )
        self._orders.collect(announce=asked.announce)
        if not step.open:
            # What the order looks like before anything is told of it.
            self._read_state(patience_s=0)

    def _check_out(self, order: Order, checkout: Checkout, step: AppStep) -> None:
        earlier = self._orders.payments()
        # Only a payment that is still processing keeps an order unpaid where the checkout itself pays.
        defers = self._habits.checkout_pays and not (step.pay and not step.pay.processing)
        delay = self._dispatch.faults.arm(Fault(kind="processing"), RequestFilter()) if defers else None
        values = order.values | {"payment_method": PAYMENT_METHOD, "key": order.name}
        with self._dispatch.under(step.faults):
            self._dispatch.courier.ensure_ready()
            asked = self._dispatch.courier.check_out(checkout, values)
            self._dispatch.attend([asked])
        if delay:
            self._dispatch.faults.disarm(delay)
        status, body = asked.result()
        if status is None or status >= 400:
            if delay or step.faults:
                raise NotApplicable("its checkout fails unless the payment goes through at once, and names no order")
            text = body.decode(errors="replace")[:_SHOWN_REPLY_CHARACTERS]
            raise TargetError(f"the app answered `checkout` with {status or 'no reply'}: {text}")
        if checkout.order is not None:
            order.stored_as = _pointed_at(body, "order", checkout.order)
        made = [payment for key, payment in self._orders.payments().items() if key not in earlier]
        if checkout.payment_id is not None:
            # A client secret begins with its payment's id.
            named = str(_pointed_at(body, "payment_id", checkout.payment_id)).partition("_secret_")[0]
            made = [payment for payment in made if named in (payment["id"], payment["charge_id"], payment["charge"])]
        if len(made) != 1:
            raise TargetError(f"`checkout` should make and name one new payment at the provider, and not {len(made)}")
        order.payment, order.amount, order.currency = made[0]["id"], made[0]["amount"], made[0]["currency"]

    def _change(self, order: Order, step: AppStep) -> None:
        if step.pay:
            self._orders.attempt(order, "processing" if step.pay.processing else "succeeded")
        elif step.decline:
            self._orders.attempt(order, "declined")
        elif step.refund:
            self._orders.refund(order, step.refund.percent)
        elif step.fail_refund:
            self._orders.fail_refund(order)
        elif step.forge:
            self._forge(order, step.forge)
        self._orders.collect()

    def _forge(self, order: Order, forge: Forge) -> None:
        """The state must be at rest before and after, or a change could not be laid at the forgery's door."""
        if self._dispatch.withheld:
            self._deliver(Delivery())
            self._read_state()
        for parcel in self._orders.forecast(order):
            self._dispatch.courier.ensure_ready(probe=True)
            self._dispatch.send(parcel, forge.signing)

    def _deliver(self, how: Delivery) -> None:
        again = isinstance(how, Redelivery)
        chosen = [parcel for parcel in self._orders.parcels if parcel.sent == again and self._selects(how, parcel)]
        if not chosen and (how.model_fields_set or again):
            raise NotApplicable(f"step {self._step} finds no such event to {'repeat' if again else 'deliver'}")
        if isinstance(how, Redelivery) and how.new_id:
            chosen = [self._orders.twin(parcel) for parcel in chosen]
        tables = self._tables_of(how.fail_writes, chosen[0].order) if how.fail_writes else []
        # Stalling widens a race before the first write, and can hide a later one. So every other try goes without.
        self._dispatch.deliver(chosen, how, tables, stall=self._try % 2 == 1)

    def _selects(self, how: Delivery, parcel: Parcel) -> bool:
        numbers = [how.order] if how.order else range(1, self._scenario.order_count + 1)
        return (
            any(parcel.order is self._orders.by_number.get(self._offset + number) for number in numbers)
            and fnmatchcase(parcel.event["type"], how.type)
            and (not how.of or not {parcel.change, parcel.change.partition("-")[0]}.isdisjoint(how.of))
        )

    def _tables_of(self, field: str, order: Order) -> list[str]:
        assert self._host.storage is not None
        parameters = {"order": order.stored_as, "payment_id": order.payment, "charge_id": None}
        with suppress(Unreadable):
            if tables := self._host.storage.tables_read(self._target.state[field], parameters):
                return tables
        raise NotApplicable(f"the query of `{field}` reads no table that exists by then")

    def _deliver_the_rest(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if not (self._dispatch.withheld or self._dispatch.refused):
                return
            self._begin("deliver the rest")
            self._dispatch.deliver(self._dispatch.withheld, Delivery(), [], stall=False)
            self._read_state()
        raise TargetError("the app's own calls keep causing new events")

    def _has_tried_enough(self) -> bool:
        timeline = Timeline(Case(self._recorder.events))
        return bool(timeline.first_parting() or (timeline.has_rows_beforehand and timeline.unknown_orders))

    def _finish(self) -> None:
        self._dispatch.faults.end_all()
        self._lab.drain()
        self._begin("end")
        self._read_state(every_order=True)
        self._deliver_the_rest()
        self._lab.dump("final")

    def _read_state(self, patience_s: float | None = None, *, every_order: bool = False) -> None:
        settled = self._dispatch.settle(patience_s)
        self._orders.collect()
        self._lab.sync()
        owed = bool(self._dispatch.withheld or self._dispatch.refused)
        payments = self._orders.payments()
        for number, order in self._orders.by_number.items():
            if every_order or number > self._offset:
                # An app may make its tables only when its first event comes.
                with suppress(*([Unreadable] if owed else [])):
                    self._record_state(order, payments[order.payment], settled)
        if not (settled or owed or patience_s == 0):
            raise TargetError(f"`settled` was still not true after {self._target.timeout:g} s (`timeout`)")

    def _record_state(self, order: Order, payment: dict[str, Any], settled: bool) -> None:
        balance = app.Balance.model_validate(payment | {"payment_id": payment["id"]})
        rows = self._rows(order.ids(balance))
        self._recorder.record(
            app.StateRead(
                step=self._step,
                order=order.name,
                settled=settled,
                state={name: next(iter(found), None) for name, found in rows.items() if len(found) < 2},
                several={name: found for name, found in rows.items() if len(found) > 1},
                ledger=balance,
                expected=order.expected(self._target.expect.declared, balance),
            )
        )

    def _rows(self, parameters: dict[str, Any]) -> dict[str, list[Any]]:
        assert self._host.storage is not None
        for _ in polls(self._target.timeout):
            with suppress(Locked):
                return self._host.storage.read(self._target.state, parameters)
        raise TargetError(f"the app kept its database locked for {self._target.timeout:g} s")


def _pointed_at(body: bytes, name: str, pointer: str) -> str | int:
    try:
        value = resolve_pointer(json.loads(body), pointer)
    except (ValueError, RecursionError, JsonPointerException):
        value = None
    if isinstance(value, bool) or not isinstance(value, str | int):
        text = body.decode(errors="replace")[:_SHOWN_REPLY_CHARACTERS]
        raise TargetError(f"the reply to `checkout` has no `{name}` at {pointer}: {text}")
    return value


def _label(step: AppStep) -> str:
    """`deliver pay, reverse` or `refund, percent 30`."""
    settings = step.about or step.delivery
    given = settings.model_dump(exclude_unset=True, exclude={"of", "faults"}) if settings else {}
    words = [name if value is True else f"{name} {as_text(value)}" for name, value in given.items()]
    what = " ".join([step.verb, *(step.delivery.of if step.delivery else [])])
    return ", ".join([what, *words, *(fault.kind for fault in step.faults)])
