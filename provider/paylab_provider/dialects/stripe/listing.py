"""Pages of lists and of search results. As at Stripe, a list is always current and only a search can lag."""

import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

from flask import request

from paylab_provider.core.refusals import Json, invalid
from paylab_provider.dialects.stripe import params, query
from paylab_provider.dialects.stripe.endpoints import missing
from paylab_provider.dialects.stripe.shapes import list_of

DEFAULT_LIMIT = 10
LIMIT = params.integer(1, 100)
TIME = params.integer(0, 2**53)
BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def time_range(value: Any, name: str) -> Json:
    bounds = value if isinstance(value, dict) else {"gte": value, "lte": value}
    return params.read(bounds, dict.fromkeys(BOUNDS, TIME), within=name)


def is_within(time_s: int | None, bounds: Json | None) -> bool:
    return all(time_s is not None and BOUNDS[bound](time_s, limit_s) for bound, limit_s in (bounds or {}).items())


PAGING = {"limit": LIMIT, "starting_after": params.TEXT, "ending_before": params.TEXT}
LIST = {**PAGING, "created": time_range}
SEARCH = {"query": params.ID, "limit": LIMIT, "page": params.TEXT}
SEARCHABLE = {"created": query.Kind.NUMERIC, "metadata": query.Kind.TOKEN}
SEARCHABLE_PAYMENT = {
    **SEARCHABLE,
    "amount": query.Kind.NUMERIC,
    **dict.fromkeys(("currency", "customer", "status"), query.Kind.TOKEN),
}


def page(items: list[Json], values: Json, filters: Collection[str] = (), keep: Callable[[Json], bool] = bool) -> Json:
    """`items` are newest first. `filters` names the parameters that a member of the same name must equal."""
    after, before = values.get("starting_after"), values.get("ending_before")
    if after and before:
        raise invalid("You may only specify one of these parameters: ending_before, starting_after")
    if after:
        items = items[_position(items, after, "starting_after") + 1 :]
    if before:
        items = items[: _position(items, before, "ending_before")]
    found = [
        item
        for item in items
        if keep(item)
        and all(item[name] == wanted for name, wanted in params.picked(values, filters).items())
        and is_within(item.get("created", item.get("date")), values.get("created"))
    ]
    limit = values.get("limit", DEFAULT_LIMIT)
    return list_of(found[-limit:] if before else found[:limit], request.path, has_more=len(found) > limit)


def search(items: list[Json], values: Json, searchable: Mapping[str, query.Kind]) -> Json:
    matches = query.parse(values["query"], searchable)
    start = _position(items, values["page"], "page") + 1 if values.get("page") else 0
    result = page(items[start:], values, keep=matches)
    return result | {
        "object": "search_result",
        "next_page": result["data"][-1]["id"] if result["has_more"] else None,
        "total_count": sum(map(matches, items)),
    }


def _position(items: list[Json], cursor: str, param: str) -> int:
    for position, item in enumerate(items):
        if item["id"] == cursor:
            return position
    raise missing("object", cursor, param)
