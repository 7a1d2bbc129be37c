"""Declares the endpoints that are alike for all resources: create, retrieve, update, delete, list and search."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from paylab_provider.core.dialect import Call
from paylab_provider.core.fields import Fields
from paylab_provider.core.ledger import Ledger
from paylab_provider.core.refusals import Json, invalid
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import announcements, billing_objects, listing, query
from paylab_provider.dialects.stripe.endpoints import Endpoints, amend, fetch, missing
from paylab_provider.dialects.stripe.records import Resource

K = TypeVar("K", bound=Resource)


def new(ledger: Ledger, kind: type[K], values: Json, **members: Any) -> K:
    """Keeps each of the values that is a member of the kind. It makes no event."""
    if values.get("id") and any(not each["_deleted"] for each in ledger.find(kind, id=values["id"])):
        raise invalid(f"{kind.noun.capitalize()} already exists.", code="resource_already_exists")
    record = ledger.create(kind, **({"id": values["id"]} if values.get("id") else {}))
    amend(record, values, kind.members)
    record.details |= members
    ledger.store.put(record)
    return record


@dataclass
class Crud(Generic[K]):
    routes: Endpoints
    path: str
    kind: type[K]
    # How the types of its events begin.
    topics: Callable[[K], list[str]] = lambda record: []
    # Applies the values that are not simply members, and checks the result. It runs on creating and on updating.
    prepare: Callable[[Ledger, K, Json], None] = lambda ledger, record, values: None
    show: Callable[[Store, K], Json] = billing_objects.render
    # Whether these endpoints see a record.
    includes: Callable[[K], bool] = lambda record: True

    def make(self, ledger: Ledger, values: Json) -> K:
        record = new(ledger, self.kind, values)
        self.prepare(ledger, record, values)
        announcements.save(ledger, record, *self._events(record, "created"))
        return record

    def find(self, ledger: Ledger, object_id: str) -> K:
        record = fetch(ledger, self.kind, object_id)
        if not self.includes(record):
            raise missing(self.path.removeprefix("/v1/").removesuffix("s"), object_id)
        return record

    def creates(self, table: Fields, required: Collection[str] = ()) -> None:
        @self.routes.add(f"POST {self.path}", table, required)
        def create(call: Call, values: Json) -> Json:
            return self.show(call.ledger.store, self.make(call.ledger, values))

    def updates(self, table: Fields) -> None:
        @self.routes.add(f"POST {self.path}/<object_id>", table)
        def update(call: Call, values: Json, object_id: str) -> Json:
            record = self.find(call.ledger, object_id)
            amend(record, values, self.kind.members)
            self.prepare(call.ledger, record, values)
            announcements.save(call.ledger, record, *self._events(record, "updated"))
            return self.show(call.ledger.store, record)

    def deletes(self, first: Callable[[Ledger, K], None] = lambda ledger, record: None) -> None:
        """`first` refuses the deletion, or does what goes with it."""

        @self.routes.add(f"DELETE {self.path}/<object_id>")
        def delete(call: Call, values: Json, object_id: str) -> Json:
            record = self.find(call.ledger, object_id)
            noun = self.show(call.ledger.store, record)["object"]
            first(call.ledger, record)
            announcements.delete(call.ledger, record, *self._events(record, "deleted"))
            return {"id": record.id, "object": noun, "deleted": True}

    def retrieves(self, table: Fields | None = None) -> None:
        @self.routes.add(f"GET {self.path}/<object_id>", table)
        def retrieve(call: Call, values: Json, object_id: str) -> Json:
            return self.show(call.ledger.store, self.find(call.ledger, object_id))

    def lists(
        self,
        equal: Fields,
        others: Fields | None = None,
        keep: Callable[[Json, Json], bool] = lambda item, values: True,
    ) -> None:
        """A member must equal each parameter in `equal`. `keep` is for the `others`."""

        @self.routes.add(f"GET {self.path}", {**listing.LIST, **equal, **(others or {})})
        def list_all(call: Call, values: Json) -> Json:
            items = self._shown(call, call.ledger.find(self.kind))
            return listing.page(items, values, equal, keep=lambda item: keep(item, values))

    def searches(self, searchable: Mapping[str, query.Kind]) -> None:
        @self.routes.add(f"GET {self.path}/search", listing.SEARCH, required=["query"])
        def search(call: Call, values: Json) -> Json:
            return listing.search(
                self._shown(call, call.search(self.kind)), values, {**listing.SEARCHABLE, **searchable}
            )

    def _shown(self, call: Call, records: list[K]) -> list[Json]:
        return [
            self.show(call.ledger.store, each) for each in reversed(records) if self.includes(each) and each.is_listed
        ]

    def _events(self, record: K, verb: str) -> list[str]:
        return [f"{topic}.{verb}" for topic in self.topics(record)]
