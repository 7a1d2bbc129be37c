"""What happens to every API request, in any dialect: authentication, idempotency, faults and the event log."""

import hashlib
import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace

from flask import Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from paylab_provider.core.dialect import Answer, Call, Dialect
from paylab_provider.core.faults import ERRORS, Fault
from paylab_provider.core.ledger import Ledger, Origin, run_timers
from paylab_provider.core.records import StoredAnswer
from paylab_provider.core.refusals import Json, Reason, Refusal, Unmodelled, WrongState, invalid
from paylab_provider.core.state import MAX_BODY_BYTES, current

# Longer than the 80 s that the most patient SDKs wait, so only a lab that forgot to release ever meets it.
MAX_HOLD_S = 120
CRASH_EXIT_CODE = 70


class Exchange:
    """The current request. It keeps the store's lock from start to end, except while a fault holds it."""

    def __init__(self, dialect: Dialect, route: Callable[[Call], Json]) -> None:
        self.provider, self.dialect, self.route = current(), dialect, route
        self.store = self.provider.store
        self.writes = request.method == "POST"
        self.account = dialect.authentication.account()
        self.key = dialect.key_rules.read()
        self.key_expired = False
        self.id = request.headers.get("X-Paylab-Request", "")
        self.public_id = dialect.new_request_id()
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
        headers = self.dialect.answer_headers(answer, self.public_id)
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
                api_version=request.headers.get(self.dialect.version_header or ""),
            )
        self.faults = self.provider.faults.for_tag(request.headers.get("X-Paylab-Fault"))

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
            self._check_request()
            run_timers(self.store, self.dialect.objects)
            return self._decide()
        except Refusal as refusal:
            return self._refuse(refusal)
        except RequestEntityTooLarge:
            return self._refuse(invalid(f"The request body is over {MAX_BODY_BYTES:,} bytes", status=413))
        except Exception as error:
            traceback.print_exc()
            return self._refuse(Unmodelled(f"this request: it crashed with {type(error).__name__}", Reason.INTERNAL))

    def _check_request(self) -> None:
        if self.account is None:
            raise Refusal(Reason.UNAUTHORIZED, self.dialect.authentication.refusal_message)
        if not self.writes or (self.key and self._fire("ignore-keys")):
            self.key = None
        max_length = self.dialect.key_rules.max_length
        if self.key and len(self.key) > max_length:
            raise invalid(f"An idempotency key has at most {max_length} characters")
        self.params = self.dialect.read_params()

    def _decide(self) -> Answer:
        earlier = self._earlier_answer()
        if fault := self._fire("error-before-commit"):
            error = self._error(fault.status)
            return self._store_under_key(error) if fault.stored and not earlier else error
        if earlier:
            return self._replace_with_error(earlier)
        self._hold()
        try:
            return self._commit()
        except _RolledBack:
            self._fire("rollback")
            return self._error(500)
        except Refusal as refusal:
            answer = self._refuse(refusal)
            if isinstance(refusal, WrongState) and self.dialect.key_rules.keeps_wrong_state:
                answer = self._store_under_key(answer)
            return self._replace_with_error(answer)

    def _earlier_answer(self) -> Answer | None:
        """What the key already dictates, if anything."""
        if not self.key:
            return None
        rules = self.dialect.key_rules
        if self._slot in self.provider.claimed_keys:
            return self._refuse(Refusal(Reason.IDEMPOTENCY_IN_FLIGHT, rules.in_flight_message))
        kept = next(iter(self.store.find(StoredAnswer, id=self.key, account=self.account)), None)
        self.key_expired = kept is not None and self.store.now_s() - kept.created >= rules.lifetime_s
        if kept is None or self.key_expired:
            return None
        if kept.fingerprint != self._fingerprint:
            return self._refuse(Refusal(Reason.IDEMPOTENCY_CONFLICT, rules.conflict_message))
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
                return self._replace_with_error(answer)
            if "rollback" in self.faults:
                raise _RolledBack
            if not self._fire("provider-crash"):
                return self._store_under_key(self._error(500) if self._fire("error-after-commit") else answer)
        self._log("committed; crashing as planned")
        # PID 1 is deaf to its own SIGKILL.
        os._exit(CRASH_EXIT_CODE)

    def _work(self) -> Answer:
        origin = Origin(str(self.account), "target", self.id, self.key, self.public_id)
        ledger = Ledger(self.store, origin, self.dialect.objects)
        try:
            body = self.route(Call(ledger, self.params, self._fire))
        except Refusal as refusal:
            # A decline is work that was done. Any other refusal undoes the transaction.
            if refusal.reason is not Reason.DECLINED:
                raise
            return self._refuse(refusal)
        return Answer(self.dialect.created_status if self.writes else 200, body)

    def _replace_with_error(self, answer: Answer) -> Answer:
        """A 500 aimed at this very request strikes even if nothing was committed, but never hides a gap in the lab."""
        fault = self.faults.get("error-after-commit")
        if not fault or fault.scope != "tagged" or answer.result == "unmodelled":
            return answer
        self._fire(fault.kind)
        return self._error(500)

    def _store_under_key(self, answer: Answer) -> Answer:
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
        return Answer(*self.dialect.format_error(refusal), refusal.result, refusal.message)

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
