"""The orders of one case, and which of the provider's objects belong to each."""

from paylab.config.flows import saved_by
from paylab.config.target import Target
from paylab.play.lab import Lab
from paylab.play.order import Order
from paylab.play.order_ledger import OrderLedger
from paylab.trace.attribution import readings
from paylab.trace.case import Case
from paylab.trace.events import LedgerDumped
from paylab.trace.order_events import OrderOpened, OrderReopened


class Orders:
    def __init__(self, lab: Lab, target: Target) -> None:
        self._lab, self._target = lab, target
        # The orders up to this number are those of earlier tries.
        self.offset = 0
        # The one that the target was last asked about. A payment that it makes is taken to be this one's.
        self.current: Order | None = None
        self._by_number: dict[int, Order] = {}
        self._by_id: dict[str | None, Order] = {}

    @property
    def all(self) -> list[Order]:
        return list(self._by_number.values())

    @property
    def of_this_try(self) -> list[Order]:
        return [order for order in self.all if order.number > self.offset]

    def numbered(self, number: int) -> Order | None:
        return self._by_number.get(self.offset + number)

    def add(self, order: Order) -> Order:
        order.saved = dict.fromkeys(saved_by(self._target.checkout) - {"order", "payment_id"})
        self._by_number[order.number] = self.current = order
        return order

    def make_customer(self, order: Order, *, with_card: bool = False, tenant: int = 1) -> None:
        if not order.customer:
            asked = {"email": order.email, "card": with_card, "account": f"tenant-{tenant}"}
            order.customer = self._lab.ask_provider("POST", "/customers", asked)["id"]
            self._by_id[order.customer] = order

    def record_opened(self, order: Order, purchase: int = 1) -> None:
        ids = order.purchases[purchase].ids
        self._by_id |= dict.fromkeys(filter(None, ids.values()), order)
        if purchase > 1:
            self._lab.recorder.record(OrderReopened.model_validate({"order": order.name, **ids}))
        elif self._target.has_orders:
            names = ("stored_as", "sale", "amount", "currency", "for_call", "may_refuse")
            opened = {"order": order.name, **ids, **{name: getattr(order, name) for name in names}}
            self._lab.recorder.record(OrderOpened.model_validate(opened))

    def owner(
        self,
        session: str | None = None,
        subscription: str | None = None,
        payment: str | None = None,
        customer: str | None = None,
    ) -> Order | None:
        """A checkout or a call that is still open has not told what it made, so what is new is the current order's."""
        ids = [each for each in (session, subscription, payment) if each]
        # Many orders may be paid by one customer, but a subscription is its customer's own.
        known = [*ids, customer] if subscription or not payment else ids
        if order := next((self._by_id[each] for each in known if each in self._by_id), self.current):
            for each in filter(None, (*ids, customer)):
                self._by_id.setdefault(each, order)
        return order

    def share_of(self, order: Order, ledger: LedgerDumped) -> LedgerDumped:
        """Its part of the ledger. A free subscription grants nothing that is bought, so it is no order's."""
        own = [name for purchase in order.purchases.values() for name in purchase.ids.values()]
        subscriptions = [
            each
            for each in (ledger.subscriptions if order.sale == "subscription" else [])
            if each.amount and self.owner(each.session, each.id, customer=each.customer) is order
        ]
        invoices = [each for each in ledger.invoices if each.subscription in {each.id for each in subscriptions}]
        own += [each.payment or "" for each in invoices]
        return LedgerDumped(
            when=ledger.when,
            now=ledger.now,
            payments=[each for each in ledger.payments if each.id in own],
            sessions=[each for each in ledger.sessions if each.id in own],
            subscriptions=subscriptions,
            invoices=invoices,
            disputes=[each for each in ledger.disputes if each.payment in own],
        )

    def ledger_of(self, order: Order) -> OrderLedger:
        """By the ledger as it is now."""
        return OrderLedger(order, self.share_of(order, self._lab.ledger()))

    def follow(self, ledger: LedgerDumped) -> None:
        """Learn what the buyer, the clock and the calls have made for each order."""
        self._follow_calls(ledger)
        for order in self.all:
            for purchase in order.purchases.values():
                for session in (each for each in ledger.sessions if each.id == purchase.session):
                    purchase.payment, purchase.subscription = session.payment or "", session.subscription or ""
                    self.owner(session.id, session.subscription, session.payment, session.customer)
                for invoice in (each for each in ledger.invoices if each.subscription == purchase.subscription):
                    purchase.payment = invoice.payment or purchase.payment
            own = self.share_of(order, ledger)
            customers = (getattr(each, "customer", None) for each in own.objects)
            order.customer = order.customer or next(filter(None, customers), "")

    def _follow_calls(self, ledger: LedgerDumped) -> None:
        paid_by_calls = [order for order in self.all if order.intent is not None and self._target.has_orders]
        every_reading = list(readings(Case(self._lab.recorder.events))) if paid_by_calls else []
        for order in paid_by_calls:
            moved = {next((each.payment for each in one.of_intent(str(order.intent))), None) for one in every_reading}
            order.is_distinct &= len(moved) == 1
            unpaid = [each.id for each in ledger.payments if self.owner(payment=each.id) is order and not each.paid]
            purchase = order.purchases[1]
            purchase.payment = moved.pop() or next(reversed(unpaid), "")
            purchase.subscription = next((each.id for each in self.share_of(order, ledger).subscriptions[::-1]), "")
            self._by_id[purchase.payment] = order
