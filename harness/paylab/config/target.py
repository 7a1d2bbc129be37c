"""A target in `paylab.yaml`. Its keys are its capabilities, and any target may have any of them."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from paylab.config import placeholders
from paylab.config.agent import AGENT_KEY, Agent
from paylab.config.ask import DEFAULT_AMOUNT, DEFAULT_CURRENCY
from paylab.config.database import check_query, parameters_of
from paylab.config.document import nearest
from paylab.config.flows import Flow, Reader, placeholders_of, saved_by
from paylab.config.known import Known
from paylab.config.launch import DATABASE_HOP_KEY, Launch, PartName
from paylab.config.model import LOWER_CASED, ONE_OR_A_LIST, Currency, MinorUnits, Mismatch, Seconds, UrlPath
from paylab.config.operations import APPROVED_PLACEHOLDER, CALL_PLACEHOLDERS, Lookup, Operation, OutcomeRule, Request
from paylab.config.prices import MOST_PRICES, Price, PriceId
from paylab.config.settling import Delay
from paylab.config.state import (
    BUYER_PLACEHOLDERS,
    ORDER_PLACEHOLDERS,
    QUERY_PARAMETERS,
    RULE_PLACEHOLDERS,
    Rules,
    Scheme,
    StateField,
)
from paylab.config.typo_hints import shortened
from paylab.trace.vocabulary import Action, MoneyKind, Sale

# Each of these does nothing without the other key.
_NEEDS = {
    "state": ("expect", "to say what those fields should hold"),
    "effects": ("expect", "to say how many there should be"),
    "expect": ("state", "to say how its fields are read"),
    "jobs": ("webhook", "to say which deliveries a job makes up for"),
    "signature": ("webhook", "to say where events are delivered"),
    "events": ("webhook", "to say where they are delivered"),
}


def _api_version(text: str) -> str:
    if not re.fullmatch(r"20[0-9]{2}-[01][0-9]-[0-3][0-9](\.[a-z]+)?", text):
        raise ValueError(f"the `api_version` `{shortened(text)}` should be like 2024-06-20 or 2025-08-27.basil")
    return text


def _event_type(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.*]+", text):
        raise ValueError(
            f'`{shortened(text)}` is not one type of event. Write a list, such as [invoice.paid, "charge.*"]'
        )
    return text


EventTypes = Annotated[list[Annotated[str, AfterValidator(_event_type)]], ONE_OR_A_LIST]
ReturnUrl = Annotated[
    Flow, BeforeValidator(lambda value: {"method": "GET", "path": value} if isinstance(value, str) else value)
]
ApiVersion = Annotated[str, AfterValidator(_api_version)]
AnyAmount = Annotated[Literal["any"], LOWER_CASED]


class Target(Launch):
    """A program that moves money when it is called, receives the provider's events, stores the result, or all three."""

    kind: Literal["mcp", "http", "app"] = Field(description="How calls reach it: by MCP, or else by HTTP.")
    transport: Literal["stdio", "http"] = "stdio"
    path: UrlPath = Field("/mcp", description="The Streamable HTTP endpoint.")
    discover: bool = Field(False, description="Ask for the newest MCP revision before trying `initialize`.")
    charge: Operation | None = None
    refund: Operation | None = None
    subscribe: Operation | None = None
    lookup: Lookup | None = None
    outcomes: list[OutcomeRule] = Field(default_factory=list, description="How replies are read. First match wins.")
    webhook: UrlPath | None = Field(None, description="Where events are delivered.")
    signature: Scheme = Field("both", description="Whose signature headers a delivery carries.")
    api_version: ApiVersion | None = Field(None, description="Of the events, as a webhook endpoint has one.")
    events: EventTypes = Field(
        default_factory=list, max_length=300, description="The types that it gets. By default all."
    )
    sells: Sale | None = Field(None, description="What an order is bought with. By default `payment`.")
    prices: dict[PriceId, Price] = Field(default_factory=dict, max_length=MOST_PRICES, description="By their ids.")
    metadata: dict[str, str] = Field(default_factory=dict, description="Put on what paylab creates for an order.")
    amount: MinorUnits | AnyAmount = Field(DEFAULT_AMOUNT, description="The price of an order, or `any`.")
    currency: Currency = DEFAULT_CURRENCY
    checkout: Flow | None = Field(None, description="Makes the app create an order, and what it is bought with.")
    return_url: ReturnUrl | None = Field(None, description="Where the buyer comes back. By default the session's.")
    actions: dict[Action, Flow] = Field(default_factory=dict, description="Each makes the app start that change.")
    jobs: dict[PartName, Flow] = Field(default_factory=dict, description="Reconciliation and expiry, run on demand.")
    state: dict[str, StateField] = Field(default_factory=dict, description="Each field, and what reads it.")
    expect: Rules | None = None
    may_move: list[MoneyKind] = Field(default_factory=list, description="Money that it moves by its own policy.")
    recovers_within: Seconds | None = Field(
        None, description="Seconds after a fault or a kill for which it may leave a retry unpaid, or refuse events."
    )
    linger: float = Field(2, ge=0, le=3600, description="Seconds for which some scenarios watch for late work.")
    repeat_baseline: bool = Field(True, description="Play each baseline twice, to notice state that leaks.")

    _known: list[Known] = PrivateAttr(default_factory=list)

    @property
    def known(self) -> list[Known]:
        """Its entries in the config's file of known findings."""
        return self._known

    def behind(self, agent: Agent) -> "Target":
        """This tool, with the agent as its only caller."""
        own = {name: [*getattr(self, name), *getattr(agent, name)] for name in ("intercept", "allow_ports")}
        both = self.model_copy(
            update=own | {"skip": agent.skip, "repeat_baseline": agent.repeat_baseline, "reference": None}
        )
        both._agent, both._known = agent, []
        return both

    @property
    def sales(self) -> set[Sale]:
        """What its orders may be bought with. Only its baseline shows what a `checkout` makes."""
        rules = self.expect.declared if self.expect else {}
        if self.checkout and self.sells != "subscription":
            once: set[Sale] = {"payment", "checkout"} if "paid" in rules else set()
            return (once | {"subscription"} if "active" in rules else once) or {"payment"}
        return {self.sells or ("subscription" if "active" in rules and "paid" not in rules else "payment")}

    @property
    def sale(self) -> Sale:
        """What paylab makes for an order."""
        return self.sells if self.sells in self.sales else "payment" if "payment" in self.sales else "subscription"

    @property
    def plans(self) -> list[str]:
        """The prices that recur."""
        return [name for name, price in self.prices.items() if price.interval]

    @property
    def price_id(self) -> str | None:
        """That of an order."""
        fitting = (name for name in self.prices if (name in self.plans) == (self.sale == "subscription"))
        return next(fitting, next(iter(self.prices), None) if self.checkout else None)

    def cost_of(self, price_id: str) -> tuple[int, str]:
        return self.prices[price_id].amount, self.prices[price_id].currency or self.currency

    @property
    def price(self) -> tuple[int, str]:
        """The amount and currency of an order, unless a scenario names others."""
        if self.price_id and (self.sale == "subscription" or "amount" not in self.model_fields_set):
            return self.cost_of(self.price_id)
        return DEFAULT_AMOUNT if self.amount == "any" else self.amount, self.currency

    @property
    def order_placeholders(self) -> set[str]:
        """What it is told of an order that no call makes."""
        return placeholders_of(self.checkout) if self.checkout else placeholders.names(self.metadata)

    @property
    def knows_buyers(self) -> bool:
        """Whether it finds an order by its customer, so that even a plain payment needs one."""
        rules = self.expect.declared if self.expect else {}
        used = placeholders.names([self.metadata, rules]).union(*map(self.parameters_of, self.state))
        used = used.union(*map(placeholders_of, (self.return_url, *self.actions.values())))
        return not BUYER_PLACEHOLDERS.isdisjoint(used)

    @property
    def fields(self) -> list[str]:
        """All that `expect` may name."""
        return [*self.state, *self.effects]

    @property
    def queries(self) -> dict[str, str]:
        """The fields that SQL reads."""
        return {name: query for name, query in self.state.items() if isinstance(query, str)}

    def parameters_of(self, field: str) -> set[str]:
        """What ties a field to an order."""
        source = self.state.get(field, "")
        return parameters_of(source) if isinstance(source, str) else source.placeholders - self.start_placeholders

    @property
    def stdio(self) -> bool:
        return self.kind == "mcp" and self.transport == "stdio"

    @property
    def listens(self) -> bool:
        return not self.stdio or bool(self.webhook or self.checkout)

    @property
    def operations(self) -> dict[MoneyKind, Operation]:
        declared: dict[MoneyKind, Operation | None] = {kind: getattr(self, kind) for kind in get_args(MoneyKind)}
        return {kind: operation for kind, operation in declared.items() if operation}

    @property
    def requests(self) -> dict[str, Request]:
        """Its operations and its lookup."""
        return {name: request for name in (*self.operations, "lookup") if (request := getattr(self, name))}

    @property
    def has_orders(self) -> bool:
        """Whether it knows of payments beyond a single call."""
        return bool(self.webhook or self.fields)

    @property
    def books_payments(self) -> bool:
        """Whether it stores a payment that it only hears of, and so may compare it with a price."""
        return bool(self.webhook and self.fields)

    @property
    def shared_fields(self) -> list[str]:
        """Those whose query cannot tell one order from another."""
        # A request carries the cookies of the order's own buyer.
        signs_in = not placeholders_of(self.checkout).isdisjoint({"order", "key", *BUYER_PLACEHOLDERS})
        return [
            name
            for name, source in self.state.items()
            if self.parameters_of(name) <= {"now"} and not (signs_in and isinstance(source, Reader) and source.path)
        ]

    @property
    def scheme(self) -> Scheme | None:
        """None leaves the signature to the dialect."""
        return self.signature if "signature" in self.model_fields_set else None

    @property
    def is_told_the_secret(self) -> bool:
        return "webhook_secret" in self.given_at_start

    def has(self, key: str) -> bool:
        """`effects` alone is a state too."""
        if key in (AGENT_KEY, "resume"):
            return self.agent is not None and (key == AGENT_KEY or bool(self.agent.resume))
        if key == DATABASE_HOP_KEY:
            return self.has_database_hop
        return bool(self.fields if key == "state" else getattr(self, key))

    def is_keyed(self, kind: MoneyKind) -> bool:
        """Whether a call tells it which purchase or refund is meant. An order is charged once, and refunded often."""
        return bool(self.key_names(kind))

    def key_names(self, kind: MoneyKind) -> frozenset[str]:
        """The placeholders that tell it so."""
        uses = self.operations[kind].placeholders
        once = {"charge": {"order", APPROVED_PLACEHOLDER}, "subscribe": {"order", *BUYER_PLACEHOLDERS}}.get(kind, set())
        return frozenset(uses & {"key"} or uses & once)

    def looks_up(self, kind: MoneyKind) -> bool:
        if self.lookup is None:
            return False
        if self.lookup.of is not None:
            return kind in self.lookup.of
        if self.lookup.placeholders & {"payment_id", "charge_id"}:
            return kind == "refund"  # A caller whose confirmation was lost knows no id of its charge.
        return kind == ("charge" if self.charge else "subscribe" if self.subscribe else "refund")

    @property
    def start_placeholders(self) -> frozenset[str]:
        return super().start_placeholders | {"webhook_secret"}

    def placeholders_by_field(self) -> dict[str, frozenset[str]]:
        """Those in a flow are checked in more detail as it is loaded."""
        saved = saved_by(self.checkout)
        of_a_call = CALL_PLACEHOLDERS | self.account_placeholders
        of_a_payment = of_a_call | {"payment_id", "charge_id"} | saved
        of_an_order = self.start_placeholders | ORDER_PLACEHOLDERS | {*QUERY_PARAMETERS, *saved}
        return super().placeholders_by_field() | {
            "charge": of_a_call | {APPROVED_PLACEHOLDER},
            "refund": of_a_payment,
            "subscribe": of_a_call,
            "lookup": of_a_payment | {APPROVED_PLACEHOLDER},
            "webhook": frozenset(),
            "metadata": ORDER_PLACEHOLDERS,
            "checkout": self.start_placeholders | ORDER_PLACEHOLDERS | {"payment_method", "key"},
            "return_url": of_an_order,
            "actions": of_an_order | {"key"},
            "jobs": self.start_placeholders | {"now"},
            "state": of_an_order,
            "settled": self.start_placeholders,
            "expect": RULE_PLACEHOLDERS | saved | {"app_url"},
        }

    @model_validator(mode="after")
    def _requests_fit_kind(self) -> Self:
        needed, foreign = ("tool", {"method", "path", "headers", "json_"})
        if self.kind != "mcp":
            needed, foreign = ("path", {"tool", "arguments"})
        for name, request in self.requests.items():
            if stray := sorted(foreign & request.model_fields_set):
                key = stray[0].rstrip("_")
                raise Mismatch(f"`{name}` has `{key}`, which a target of kind {self.kind} lacks", name, key)
            if not getattr(request, needed):
                raise Mismatch(f"`{name}` needs `{needed}` in a target of kind {self.kind}", name)
        for key in sorted({"transport", "path", "discover"} & self.model_fields_set) if self.kind == "app" else []:
            raise Mismatch(f"`{key}` is for a target of kind mcp", key)
        return self

    @model_validator(mode="after")
    def _queries_only_read(self) -> Self:
        for name, query in self.queries.items():
            try:
                check_query(query, tuple(dict.fromkeys([*QUERY_PARAMETERS, *sorted(saved_by(self.checkout))])))
            except ValueError as error:
                raise Mismatch(str(error), "state", name) from error
        return self

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for key, (needed, why) in _NEEDS.items():
            if key in self.model_fields_set and getattr(self, key) and not self.has(needed):
                raise Mismatch(f"`{key}` needs `{needed}`, {why}", key)
        if not self.operations and (self.kind == "app" or self.webhook):
            for key in ("webhook", "state"):
                if not self.has(key):
                    raise ValueError(f"with no `charge` or `refund`, it needs `{key}`, or there is nothing to judge")
        if self.queries and not self.database:
            raise Mismatch("`state` needs `database`, to say where its queries run", "state")
        for status, rule in self.expect.declared.items() if self.expect else []:
            for name in rule.keys() - self.fields:
                message = f"`{status}` expects `{name}`, which `state` lacks. {nearest(name, self.fields)}"
                raise Mismatch(message, "expect", status, name)
        for name in self.effects.keys() & self.state.keys():
            raise Mismatch(f"`{name}` is in `state` already", "effects", name)
        return self

    @model_validator(mode="after")
    def _waits_for_its_workers(self) -> Self:
        """A worker acts after the reply, so without a wait every one of them would seem to lose its events."""
        if self.workers and not self.settled and self.linger:
            self.settled = Delay(after=self.linger)
            self.model_fields_set.discard("settled")
        if isinstance(self.settled, Delay) and self.settled.after >= self.timeout:
            raise Mismatch(f"the delay must be shorter than `timeout`, which is {self.timeout:g} s", "settled")
        return self

    @model_validator(mode="after")
    def _has_something_to_sell(self) -> Self:
        subscribes = self.sale == "subscription"
        if self.expect and ("active" if subscribes else "paid") not in self.expect.declared:
            advice = (
                "needs the rule `active`" if subscribes else "needs the rule `paid`. `active` is for a subscription"
            )
            raise Mismatch(f"`sells: {self.sells}` {advice}", "sells")
        example = "such as {price_basic: {amount: 1500, interval: month}}"
        if subscribes and self.books_payments and not (self.checkout or self.plans):
            raise Mismatch(f"to sell a subscription it needs `prices` with an `interval`, {example}", "expect")
        of_orders = {"checkout": placeholders_of(self.checkout), "metadata": placeholders.names(self.metadata)}
        for name, uses in ({name: each.placeholders for name, each in self.requests.items()} | of_orders).items():
            if "price" in uses and not (self.plans if name == "subscribe" else self.price_id or self.plans):
                raise Mismatch(f"`{name}` uses `{{price}}`, so the target needs `prices`, {example}", name)
        return self
