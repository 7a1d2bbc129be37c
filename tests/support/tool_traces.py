"""Builds the trace of one tool case, event by event, as the witnesses would record it."""

from paylab.checks.judge import judge
from paylab.trace import events as ev
from paylab.trace.case import Case


class Story:
    def __init__(self, **heading):
        self.events = []
        self._requests = self._faults = self._calls = 0
        self._moved = []
        self.add(ev.CaseStarted(target="any", scenario="any", operation="charge", **heading))
        self.add(ev.LedgerDumped(when="start"))

    def add(self, event):
        event.case, event.line = "case", len(self.events) + 1
        event.ms = float(event.line)
        self.events.append(event)
        return event

    def arm(self, kind, **fields):
        self._faults += 1
        return self.add(ev.FaultArmed(fault=f"f{self._faults}", kind=kind, **fields)).fault

    def disarm(self, fault):
        hits = [event for event in self.events if isinstance(event, ev.TapRequest) and event.fault == fault]
        self.add(ev.FaultDisarmed(fault=fault, matched=len(hits)))

    def send(self, intent="caller-1", amount=1000, operation="charge", **fields):
        self._calls += 1
        fields = {"key": intent, "currency": "usd", **fields}
        return self.add(ev.CallSent(call=self._calls, operation=operation, intent=intent, amount=amount, **fields)).call

    def reply(self, call, outcome, how="replied", is_error=False):
        reply = ev.Reply(texts=[outcome], is_error=is_error) if how == "replied" else None
        self.add(ev.CallEnded(call=call, outcome=outcome, how=how, reply=reply))

    def request(self, fault=None, key="key", method="POST"):
        self._requests += 1
        request = ev.TapRequest(request=f"r{self._requests}", method=method, path="/charges", key=key, fault=fault)
        return self.add(request).request

    def arrive(self, request, commits=None, result="ok", status=201, key="key", **answer):
        """`commits` is an amount, or the fields of a movement."""
        self.add(ev.TapPassed(request=request))
        self.add(ev.ProviderReceived(request=request, method="POST", path="/charges", key=key))
        if commits:
            self.move(request, key=key, **commits if isinstance(commits, dict) else {"amount": commits})
        self.add(ev.ProviderAnswered(request=request, status=status, result=result, **answer))
        self.add(ev.TapAnswered(request=request, status=status))

    def move(self, request, **fields):
        fields = {"kind": "charge", "amount": 1000, "currency": "usd", **fields}
        self._moved.append(self.add(ev.ProviderMoved(id=f"C{len(self._moved) + 1}", request=request, **fields)))

    def end(self, request, how="delivered", delivered_bytes=None):
        size = delivered_bytes if delivered_bytes is not None else 200 if how == "delivered" else 0
        self.add(ev.TapEnded(request=request, how=how, delivered_bytes=size))

    def call(self, says, commits=None, lost=None, key="key", answer=None, **asked):
        """One call that makes one request. `lost` is `request` or `response`."""
        fault = lost and self.arm(f"lose-{lost}")
        call = self.send(**asked)
        request = self.request(fault, key)
        if lost != "request":
            self.arrive(request, commits, key=key, **answer or {})
        self.end(request, "closed" if lost else "delivered")
        self.reply(call, says)
        if fault:
            self.disarm(fault)
        return self

    def answer_alone(self, says, is_error=False, **asked):
        """One call that makes no request."""
        self.reply(self.send(**asked), says, is_error=is_error)
        return self

    def finish(self):
        movements = [ev.Movement.model_validate(each, from_attributes=True) for each in self._moved]
        self.add(ev.LedgerDumped(when="final", movements=movements))
        self.add(ev.CaseFinished())
        return self

    def judged(self):
        return judge(Case(self.finish().events))


def broken(finding):
    return {violation.invariant for violation in finding.violations}
