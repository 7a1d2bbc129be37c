"""Stripe's form encoding: `a[b][0]=c` is a path into nested hashes."""

import re
from urllib.parse import parse_qsl

from paylab_provider.core.refusals import Json, invalid, shown

MAX_FIELDS = 1000
MAX_DEPTH = 10
NAME = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])*)")


def decode(encoded: bytes) -> Json:
    """An array comes out as a hash with keys "0", "1"..., since only the parameter's type tells the two apart."""
    try:
        pairs = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except UnicodeDecodeError:
        raise invalid("The parameters are not valid UTF-8") from None
    except ValueError:
        raise invalid(f"A request has at most {MAX_FIELDS:,} parameters") from None
    params: Json = {}
    for name, value in pairs:
        _put(params, name, value)
    return params


def _put(params: Json, name: str, value: str) -> None:
    match = NAME.fullmatch(name)
    if not match:
        raise invalid(f"Invalid parameter name: {shown(name)}")
    path = [match[1], *re.findall(r"\[([^\]]*)\]", match[2])]
    if len(path) > MAX_DEPTH:
        raise invalid(f"{shown(name)} is nested more than {MAX_DEPTH} deep")
    node = params
    for depth, part in enumerate(path, 1):
        key, is_leaf = part or str(len(node)), depth == len(path)
        child = node.setdefault(key, value if is_leaf else {})
        if isinstance(child, str) != is_leaf:
            raise invalid(f"{shown(name)} is given both as a value and as a hash", param=path[0])
        if is_leaf:
            node[key] = value
        else:
            node = child
