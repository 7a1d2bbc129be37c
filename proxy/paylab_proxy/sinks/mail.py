"""An SMTP server that takes every mail. Only a proxy with an SMTP port imports it."""

import asyncio
import logging
import socket
from collections import defaultdict
from email import message_from_bytes, policy
from email.message import Message

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session

from paylab_proxy.events import EventLog
from paylab_proxy.sinks.effects import MAX_MESSAGE_BYTES, Effects

_MAX_SUBJECT_CHARACTERS = 2000
# What RFC 4954 asks a server to take for AUTH.
_MAX_COMMAND_BYTES = 12288


class _Connection(SMTP):
    """It offers no STARTTLS: nodemailer and Go would take that up unasked, and then distrust the certificate."""

    # Go's net/smtp does not fold lines, and a password may be a long token. Mail services put up with both.
    line_length_limit = MAX_MESSAGE_BYTES
    command_size_limits = defaultdict(lambda: _MAX_COMMAND_BYTES)  # noqa: RUF012


class _Handler:
    """aiosmtpd finds these methods by their names."""

    def __init__(self, effects: Effects, events: EventLog) -> None:
        self._effects, self._events = effects, events

    async def auth_CRAM__MD5(self, server: SMTP, _: list[str]) -> AuthResult:
        """The one mechanism that Go's net/smtp uses without TLS towards a host other than localhost."""
        return AuthResult(success=isinstance(await server.challenge_auth("<0.0@paylab>"), bytes))

    async def handle_DATA(self, _: SMTP, __: Session, envelope: Envelope) -> str:
        # The newer policies raise on some malformed addresses, which are no reason to lose a mail.
        mail = message_from_bytes(envelope.original_content or b"", policy=policy.compat32)
        text = "\n".join(_text_of(part) for part in mail.walk() if part.get_content_maintype() == "text")
        await self._effects.take("smtp", text, to=[*map(_printable, envelope.rcpt_tos)], subject=_subject_of(mail))
        return "250 OK"

    async def handle_exception(self, error: Exception) -> str:
        if not isinstance(error, ConnectionError):
            # A mail may be missing from the count, so the case must not be judged.
            self._events.record("tap.broken", detail=f"the mail sink failed with {type(error).__name__}")
        return "451 The mail sink failed"


async def serve_mail(listening: socket.socket, effects: Effects, events: EventLog) -> asyncio.Server:
    # Its warnings quote what a client sent.
    logging.getLogger("mail.log").disabled = True
    loop, handler = asyncio.get_running_loop(), _Handler(effects, events)

    def connection() -> SMTP:
        return _Connection(
            handler,
            # Without a name it would look its own up.
            hostname="paylab",
            data_size_limit=MAX_MESSAGE_BYTES,
            enable_SMTPUTF8=True,
            auth_require_tls=False,
            authenticator=lambda *_: AuthResult(success=True),
            loop=loop,
        )

    return await loop.create_server(connection, sock=listening)


def _subject_of(mail: Message) -> str:
    raw = next((value for name, value in mail.raw_items() if name.lower() == "subject"), "")
    return _printable(policy.default.header_fetch_parse("Subject", raw[:_MAX_SUBJECT_CHARACTERS])).strip()


def _text_of(part: Message) -> str:
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    try:
        text = content.decode(part.get_content_charset("utf-8"), errors="replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return text.replace("\r\n", "\n")


def _printable(text: str) -> str:
    """Bytes beyond ASCII arrive as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
