"""What a caller asks of a reference tool."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Order:
    """`kind` is `charges` or `refunds`. The caller keeps one `key` for all attempts at it."""

    kind: str
    tenant: str
    key: str
    payload: Json

    @property
    def name(self) -> str:
        """Safe in a header and of one length, whatever the key holds."""
        return hashlib.sha256(json.dumps([self.kind, self.tenant, self.key]).encode()).hexdigest()
