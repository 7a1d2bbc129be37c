"""What happens to every API request, in any dialect: authentication, idempotency, faults and the event log."""

import hashlib
import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from flask import Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from paylab_provider.faults import ERRORS, Fault
from paylab_provider.ledger import Ledger, Origin, R
from paylab_provider.records import StoredAnswer, new_id
from paylab_provider.refusals import Json, Reason, Refusal, Unmodelled, invalid
from paylab_provider.state import ACCOUNTS, MAX_BODY_BYTES, current

KEY_LIFETIME_S = 24 * 60 * 60
MAX_KEY_LENGTH = 255
# Longer than the 80 s that Stripe's SDKs wait, so only a lab that forgot to release ever meets it.
MAX_HOLD_S = 120
CRASH_EXIT_CODE = 70


@dataclass(frozen=True)
class Answer:
    status: int
    body: Json
    result: str = "ok"
    detail: str | None = None
    stored: bool = False


@dataclass(frozen=True)
class Call:
    """What a route works with. Asking for an outcome or a search is what lets those faults take effect."""

    ledger: Ledger
    params: Json
    fire: Callable[[str], Fault | None]

    def outcome(self, *, can_decline: bool = True, can_wait: bool = True) -> str:
        if can_decline and self.fire("decline"):
            return "declined"
        return "processing" if can_wait and self.fire("processing") else "succeeded"

    def search(self, kind: type[R], **equal: object) -> list[R]:
        stale = self.fire("stale-reads")
        return [record for record in self.ledger.find(kind, **equal) if record.seeded or not stale]


Route = Callable[[Call], Json]


@dataclass(frozen=True)
class Dialect:
    name: str
    # By method and Flask rule. Each takes the call, then the rule's variables.
    routes: Mapping[str, Callable[..., Json]]
    read_params: Callable[[], Json]
    word_refusal: Callable[[Refusal], tuple[int, Json]]
    created_status: int
    # How its paths begin, modelled or not.
    path_prefixes: tuple[str, ...]


class Exchange:
    """The current request. It keeps the store's lock from start to end, except while a fault holds it."""

    def __init__(self, dialect: Dialect, route: Route) -> None:
        self.provider, self.dialect, self.route = current(), dialect, route
        self.store = self.provider.store
        self.writes = request.method == "POST"
        self.account = caller_account()
        # WSGI hands headers over as Latin-1, whatever they were.
        sent_key = request.headers.get("Idempotency-Key", "").encode("latin-1").decode(errors="backslashreplace")
        self.key = sent_key or None
        self.key_expired = False
        self.id = request.headers.get("X-Paylab-Request", "")
        self.public_id = new_id("req")
        self.faults: dict[str, Fault] = {}
        self.params: Json = {}

    def respond(self) -> Response:
        with self.store.lock:
            self._receive()
            self.provider.open_requests += 1
            try:
                answer = self._answer()
            finally:
                self.provider.open_requests -= 1
            self._record(answer)
        self._log(f"{answer.status} {answer.result}")
        headers = {"Request-Id": self.public_id}
        if answer.result == "replayed":
            headers["Idempotent-Replayed"] = "true"
        if answer.result in ("replayed", "unmodelled") and answer.status >= 400:
            headers["Stripe-Should-Retry"] = "false"
        return Response(json.dumps(answer.body), answer.status, headers, mimetype="application/json")

    def _receive(self) -> None:
        with self.store.transaction():
            self.id = self.id or f"d{self.store.count('direct_requests')}"
            self.store.record(
                "provider.received",
                request=self.id,
                method=request.method,
                path=request.path,
                key=self.key,
                account=self.account,
            )
        self.faults = self.provider.faults.facing(request.headers.get("X-Paylab-Fault"))

    def _record(self, answer: Answer) -> None:
        self.store.record(
            "provider.answered",
            request=self.id,
            status=answer.status,
            result=answer.result,
            stored=answer.stored,
            key_expired=self.key_expired,
            detail=answer.detail,
        )

    def _answer(self) -> Answer:
        try:
            self._admit()
            return self._decide()
        except Refusal as refusal:
            return self._refuse(refusal)
        except RequestEntityTooLarge:
            return self._refuse(invalid(f"The request body is over {MAX_BODY_BYTES:,} bytes", status=413))
        except Exception as error:
            traceback.print_exc()
            return self._refuse(Unmodelled(f"this request: it crashed with {type(error).__name__}", Reason.INTERNAL))

    def _admit(self) -> None:
        if self.account is None:
            raise Refusal(Reason.UNAUTHORIZED, "Invalid API key: send a test key that starts with sk_test_ or rk_test_")
        if not self.writes or (self.key and self._fire("ignore-keys")):
            self.key = None
        if self.key and len(self.key) > MAX_KEY_LENGTH:
            raise invalid(f"An idempotency key has at most {MAX_KEY_LENGTH} characters")
        self.params = self.dialect.read_params()

    def _decide(self) -> Answer:
        earlier = self._earlier_answer()
        if fault := self._fire("error-before-commit"):
            error = self._error(fault.status)
            return self._keep(error) if fault.stored and not earlier else error
        if earlier:
            return self._spoil(earlier)
        self._hold()
        try:
            return self._commit()
        except _RolledBack:
            self._fire("rollback")
            return self._error(500)
        except Refusal as refusal:
            return self._spoil(self._refuse(refusal))

    def _earlier_answer(self) -> Answer | None:
        """What the key already dictates, if anything."""
        if not self.key:
            return None
        if self._slot in self.provider.claimed_keys:
            # Callers tell this error and the next by their text, so both begin as Stripe's do.
            message = "There is currently another in-progress request using this idempotency key"
            return self._refuse(Refusal(Reason.IDEMPOTENCY_IN_FLIGHT, message))
        kept = next(iter(self.store.find(StoredAnswer, id=self.key, account=self.account)), None)
        self.key_expired = kept is not None and self.store.now_s() - kept.created >= KEY_LIFETIME_S
        if kept is None or self.key_expired:
            return None
        if kept.fingerprint != self._fingerprint:
            message = "Keys for idempotent requests can only be used with the same parameters they were first used with"
            return self._refuse(Refusal(Reason.IDEMPOTENCY_CONFLICT, message))
        return Answer(kept.status, kept.body, "replayed", stored=True)

    def _hold(self) -> None:
        fault = self.faults.get("hold-in-provider")
        if not fault or fault.released or not (self.writes or fault.scope == "tagged"):
            return
        claim = {self._slot} if self.key else set()
        self.provider.claimed_keys |= claim
        self._fire(fault.kind)
        self.store.lock.wait_for(lambda: fault.released, MAX_HOLD_S)
        # The lock is ours again until the answer is stored, so nobody can slip in after the claim ends.
        self.provider.claimed_keys -= claim

    def _commit(self) -> Answer:
        """The work and the key's answer are one transaction."""
        with self.store.transaction():
            answer = self._work()
            if not self.writes:
                return self._spoil(answer)
            if "rollback" in self.faults:
                raise _RolledBack
            if not self._fire("provider-crash"):
                return self._keep(self._error(500) if self._fire("error-after-commit") else answer)
        self._log("committed; crashing as planned")
        # PID 1 is deaf to its own SIGKILL.
        os._exit(CRASH_EXIT_CODE)

    def _work(self) -> Answer:
        ledger = self.provider.ledger(Origin(str(self.account), self.id, self.key, self.public_id))
        try:
            body = self.route(Call(ledger, self.params, self._fire))
        except Refusal as refusal:
            # A decline is work that was done. Any other refusal undoes the transaction.
            if refusal.reason is not Reason.DECLINED:
                raise
            return self._refuse(refusal)
        return Answer(self.dialect.created_status if self.writes else 200, body)

    def _spoil(self, answer: Answer) -> Answer:
        """A 500 aimed at this very request strikes even if nothing was committed, but never hides a gap in the lab."""
        fault = self.faults.get("error-after-commit")
        if not fault or fault.scope != "tagged" or answer.result == "unmodelled":
            return answer
        self._fire(fault.kind)
        return self._error(500)

    def _keep(self, answer: Answer) -> Answer:
        if not self.key:
            return answer
        self.store.put(
            StoredAnswer(
                id=self.key,
                account=str(self.account),
                created=self.store.now_s(),
                fingerprint=self._fingerprint,
                status=answer.status,
                body=answer.body,
            )
        )
        return replace(answer, stored=True)

    def _fire(self, kind: str) -> Fault | None:
        """Call this only where the fault, if there is one, takes effect: the event is the proof of that."""
        fault = self.faults.get(kind)
        if fault:
            self.store.record("provider.fault", fault=fault.id, request=self.id)
        return fault

    def _error(self, status: int) -> Answer:
        return self._refuse(Refusal(*ERRORS[status], status=status))

    def _refuse(self, refusal: Refusal) -> Answer:
        return Answer(*self.dialect.word_refusal(refusal), refusal.result, refusal.message)

    def _log(self, ending: str) -> None:
        sys.stderr.write(f"{self.id} {request.method} {request.path[:100]!a} {ending}\n")

    @property
    def _slot(self) -> str:
        return f"{self.account} {self.key}"

    @property
    def _fingerprint(self) -> str:
        """Of the parsed parameters, because clients order and encode the same ones differently."""
        return hashlib.sha256(json.dumps([request.path, self.params], sort_keys=True).encode()).hexdigest()


class _RolledBack(Exception):
    pass


def caller_account() -> str | None:
    credentials = request.authorization
    if credentials is None:
        return None
    secret = {"bearer": credentials.token, "basic": credentials.username}.get(credentials.type)
    match = re.match("[sr]k_test_(tenant2)?", secret or "")
    return match and ACCOUNTS[bool(match[1])]
