"""The small parts that Stripe's objects are made of."""

import hashlib

from paylab_provider.core.refusals import Json

ADDRESS = "city country line1 line2 postal_code state"


def list_of(members: list[Json], url: str, *, has_more: bool = False) -> Json:
    return {"object": "list", "data": members, "has_more": has_more, "url": url}


def embedded_list(members: list[Json], url: str) -> Json:
    return list_of(members, url) | {"total_count": len(members)}


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def digest(text: str, length: int) -> str:
    """A stable stand-in for an opaque value, such as a card's fingerprint."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def client_secret(object_id: str) -> str:
    return f"{object_id}_secret_{digest(object_id, 25)}"
