"""What the near and far sides of the tap share."""

from dataclasses import dataclass, field

from paylab_proxy.events import EventLog
from paylab_proxy.listener import Activity
from paylab_proxy.sockets import Address

PROVIDER_HOP = "provider"
REQUEST_HEADER = b"X-Paylab-Request"
FAULT_HEADER = b"X-Paylab-Fault"
RECORDED_BODY_CHARACTERS = 2000


@dataclass
class Hop:
    name: str
    upstream: Address
    near_port: int
    far: Address
    clean_lane: Address | None = None
    activity: Activity = field(default_factory=Activity)
    # The requests that went into a lane and have not come out, by id.
    in_lanes: dict[str, "Exchange"] = field(default_factory=dict)

    @property
    def is_provider(self) -> bool:
        return self.name == PROVIDER_HOP

    def recorded_body(self, body: bytes) -> str | None:
        return body.decode(errors="replace")[:RECORDED_BODY_CHARACTERS] if self.is_provider else None


@dataclass(frozen=True)
class Exchange:
    """One request and its answer."""

    id: str
    hop: Hop
    lane: Address
    fault: str | None
    caller_reads_chunks: bool
    events: EventLog

    @property
    def is_streamed(self) -> bool:
        return self.caller_reads_chunks and not self.hop.is_provider

    @property
    def mirrors_hang_up(self) -> bool:
        """MCP cancels a call by closing its stream. A payment, or a toxic's hold, goes on without its caller."""
        return self.fault is None and not self.hop.is_provider

    def record(self, event_type: str, **fields: object) -> None:
        self.events.record(event_type, request=self.id, **fields)
