"""What a dialect provides, and what its routes are given. Its functions read the current request from Flask."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from werkzeug import Response

from paylab_provider.core.faults import Fault
from paylab_provider.core.fields import Field
from paylab_provider.core.ledger import Ledger, ObjectModel, R
from paylab_provider.core.records import Charge, Payment, Record, WebhookEvent
from paylab_provider.core.refusals import Json, Refusal
from paylab_provider.core.store import Store


@dataclass(frozen=True)
class Call:
    """What a route works with. Asking for an outcome or a search is what lets those faults take effect."""

    ledger: Ledger
    # Work that no API request asked for has no parameters, and meets no faults.
    params: Json = field(default_factory=dict)
    fire: Callable[[str], Fault | None] = lambda kind: None

    def outcome(self, *, can_decline: bool = True, can_wait: bool = True) -> str:
        if can_decline and self.fire("decline"):
            return "declined"
        return "processing" if can_wait and self.fire("processing") else "succeeded"

    def search(self, kind: type[R], **equal: object) -> list[R]:
        stale = self.fire("stale-reads")
        return [record for record in self.ledger.find(kind, **equal) if record.seeded or not stale]


@dataclass(frozen=True)
class Answer:
    status: int
    body: Json
    result: str = "ok"
    detail: str | None = None
    stored: bool = False


@dataclass(frozen=True, kw_only=True)
class Authentication:
    # The caller's account, or None if it is not let in. It never raises.
    account: Callable[[], str | None]
    refusal_message: str
    # Makes an API key for an account.
    new_key: Callable[[str], str]


@dataclass(frozen=True, kw_only=True)
class KeyRules:
    """For idempotency keys."""

    # It never raises, since even a request that will be refused is recorded with its key.
    read: Callable[[], str | None]
    max_length: int
    lifetime_s: int
    # Whether a key keeps a `WrongState` refusal, as it keeps a decline.
    keeps_wrong_state: bool
    conflict_message: str
    in_flight_message: str


@dataclass(frozen=True, kw_only=True)
class SigningRequest:
    event: Json
    secret: str
    signing: str
    scheme: str
    # These two replace the event's own.
    id: str | None = None
    created: int | None = None
    # Where it will be delivered, for a provider that signs that too.
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Webhooks:
    render: Callable[[WebhookEvent], Json]
    new_secret: Callable[[], str]
    # Checks the version that events are to have. The store keeps it as the setting `api_version`.
    read_api_version: Field
    # Returns a delivery's body and headers.
    sign: Callable[[SigningRequest], tuple[str, dict[str, str]]]
    # The ways in which it can sign, well or badly, and its schemes. The first of each is the default.
    signings: Sequence[str]
    schemes: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A kind of thing that the control API can act on. The docs give the words for its values, changes and summary."""

    kind: type[Record]
    # Takes the control request's values.
    make: Callable[[Ledger, Json], Record] | None = None
    # By name. Each takes the record, and the control request's values.
    changes: Mapping[str, Callable[[Ledger, Any, Json], object]] = field(default_factory=dict)
    # How the ledger lists a record, or None if it leaves that one out.
    summary: Callable[[Store, Any], Json | None] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    name: str
    # How the paths that it owns begin, modelled or not, without the first slash.
    path_prefixes: tuple[str, ...]
    # By method and rule, as in `GET /things/<thing_id>`. Each takes the call, then the rule's variables.
    routes: Mapping[str, Callable[..., Json]]
    read_params: Callable[[], Json]
    # Returns the status and the body.
    format_error: Callable[[Refusal], tuple[int, Json]]
    created_status: int
    # Makes the id by which the caller knows its request, which `answer_headers` is then given.
    new_request_id: Callable[[], str]
    answer_headers: Callable[[Answer, str], dict[str, str]]
    authentication: Authentication
    key_rules: KeyRules
    # Dialects that share theirs can show each other's payments, so they are served side by side.
    objects: ObjectModel
    webhooks: Webhooks
    # Two test values that pay, the usual one first.
    payment_methods: tuple[str, str]
    # What a target calls a payment and its latest charge.
    target_ids: Callable[[Payment, Charge | None], tuple[str | None, str | None]]
    # What it sells with, beyond plain payments, by the control API's name for each.
    subjects: Mapping[str, Subject] = field(default_factory=dict)
    # Pages for a buyer's browser, named as routes are. They need no API key. Each takes the store, then the variables.
    pages: Mapping[str, Callable[..., Response]] = field(default_factory=dict)
    # The header in which a request names the version of the API.
    version_header: str | None = None
