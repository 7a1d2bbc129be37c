"""How an endpoint is declared, and what all of them share: reading parameters, finding objects, expanding."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from paylab_provider.core.dialect import Call
from paylab_provider.core.fields import Fields
from paylab_provider.core.ledger import Ledger, R
from paylab_provider.core.records import Payment, Record
from paylab_provider.core.refusals import Json, Reason, Refusal, shown
from paylab_provider.dialects.stripe import objects, params
from paylab_provider.dialects.stripe.expansion import as_requested
from paylab_provider.dialects.stripe.records import is_intent

# Takes the call, its clean parameters and the variables of its path.
Handler = Callable[..., Json | Record]
Reader = Callable[[Json, Fields, Collection[str]], Json]
EXPAND = {"expand": params.array_of(params.ID)}


@dataclass(frozen=True)
class Endpoint:
    handler: Handler
    table: Fields
    required: Collection[str]
    read: Reader
    # Changes the answer, once it is expanded.
    finish: Callable[[Json], Json]

    def __call__(self, call: Call, **variables: str) -> Json:
        values = self.read(call.params, self.table, self.required)
        paths = values.pop("expand", None) or []
        result = self.handler(call, values, **variables)
        body = objects.render(call.ledger.store, result) if isinstance(result, Record) else result
        return self.finish(as_requested(call.ledger, body, paths))


class Endpoints(dict[str, Endpoint]):
    def add(
        self,
        route: str,
        table: Fields | None = None,
        required: Collection[str] = (),
        read: Reader = params.read,
        finish: Callable[[Json], Json] = lambda body: body,
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self[route] = Endpoint(handler, {**EXPAND, **(table or {})}, required, read, finish)
            return handler

        return register


def missing(noun: str, object_id: str, param: str | None = None) -> Refusal:
    """An id in the path gives 404, and one in a parameter 400."""
    message = f"No such {noun}: {shown(object_id)}"
    return Refusal(
        Reason.NOT_FOUND, message, status=400 if param else 404, code="resource_missing", param=param or "id"
    )


def fetch(ledger: Ledger, kind: type[R], object_id: str, param: str | None = None) -> R:
    for record in ledger.find(kind, id=object_id):
        if is_intent(record) if isinstance(record, Payment) else not record.details.get("_deleted"):
            return record
    raise missing(objects.noun(kind), object_id, param)


def amend(record: Record, values: Json, echoed: Collection[str] = ()) -> None:
    record.metadata = params.merged_metadata(record.metadata, values)
    record.details = record.details | params.picked(values, echoed)
