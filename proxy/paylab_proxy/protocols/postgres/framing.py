"""Splits one direction of a connection into messages, and keeps no more of each than its reader needs."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

# The server's own limit. A longer message means that the stream is not what the tap takes it for.
MAX_MESSAGE_BYTES = 2**30
_HEADER = struct.Struct("!cI")
_LENGTH_BYTES = 4


class Message(NamedTuple):
    kind: bytes
    # The header and the start of the body.
    raw: bytes
    # The rest of it, which follows as plain bytes.
    unread_bytes: int

    @property
    def body(self) -> bytes:
        return self.raw[_HEADER.size :]

    def texts(self, count: int) -> list[bytes]:
        """The strings that its body begins with."""
        return [*self.body.split(b"\0", count), *[b""] * count][:count]


def message(kind: bytes, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body) + _LENGTH_BYTES) + body


class Splitter:
    def __init__(self, wanted: Mapping[bytes, int]) -> None:
        """`wanted` has the kinds of message to be read, and how many bytes of the body of each."""
        self._wanted = wanted
        self._kept = b""
        self._bytes_to_pass = 0
        # Once it is set, all bytes pass unread.
        self.is_lost = False

    def feed(self, data: bytes) -> Iterator[Message | bytes]:
        data, self._kept = self._kept + data, b""
        passed, at = 0, self._bytes_to_pass
        # This loop runs for each row of a result.
        wanted, unpack, last_header = (
            self._wanted,
            _HEADER.unpack_from,
            -1 if self.is_lost else len(data) - _HEADER.size,
        )
        while at <= last_header:
            kind, length = unpack(data, at)
            if not _LENGTH_BYTES <= length <= MAX_MESSAGE_BYTES:
                self.is_lost = True
                break
            end = at + 1 + length
            if kind in wanted:
                read_to = min(end, at + _HEADER.size + wanted[kind])
                if read_to > len(data):
                    break
                if passed < at:
                    yield data[passed:at]
                yield Message(kind, data[at:read_to], end - read_to)
                passed = read_to
            at = end
        at = len(data) if self.is_lost else at
        self._kept, self._bytes_to_pass = data[at:], max(at - len(data), 0)
        if rest := data[passed:at]:
            yield rest
