"""The provider and the proxy that are started for a case before it has begun."""

import sys
from contextlib import closing

import pytest

from paylab.config.target import Target
from paylab.errors import InputError
from paylab.runner.spare import SpareLab
from paylab.trace.redact import Redactor
from paylab.trace.writer import Recorder, TraceWriter


@pytest.fixture
def recorder(folder):
    with closing(TraceWriter(folder / "trace.jsonl", Redactor())) as writer:
        yield lambda case: Recorder(writer, case)


def target(folder, **keys):
    return Target(kind="mcp", command=[sys.executable, "-c", ""], **keys).place("mine", folder)


def with_spare(spare, own, recorder, until):
    """Returns the pids of the lab that it has started."""
    for name in ("first", "second"):
        earlier = recorder(name)
        assert not spare.take(own, earlier).parts
        spare.refill(own, earlier)
    until(lambda: spare._lab and len(spare._lab.parts) == 2)
    with spare._lock:
        assert not earlier.events
        return [part.id for part, _ in spare._lab.parts.values()]


def test_the_third_case_finds_its_lab_running_and_records_it_as_its_own(runtime, folder, recorder, until):
    with closing(SpareLab(runtime)) as spare:
        pids = with_spare(spare, own := target(folder), recorder, until)
        lab = spare.take(own, third := recorder("third"))
        assert not spare.take(own, recorder("fourth")).parts
    with closing(lab.stage), closing(lab):
        lab.begin_case()
    *parts, ledger = third.events
    assert ([each.id for each in parts], ledger.when, ledger.movements) == (pids, "start", [])


@pytest.mark.parametrize("ending", ["another target", "close"])
def test_a_lab_that_no_case_takes_is_ended(runtime, folder, recorder, until, living, ending):
    with closing(SpareLab(runtime)) as spare:
        pids = with_spare(spare, target(folder), recorder, until)
        assert living(pids) == pids
        if ending == "close":
            spare.close()
        else:
            assert not spare.take(target(folder, provider="stripe"), recorder("third")).parts
        assert not living(pids)


def test_a_lab_that_cannot_start_leaves_the_error_to_the_next_case(runtime, folder, recorder):
    own = target(folder, provider="no-such-provider")
    with closing(SpareLab(runtime)) as spare:
        spare.take(own, first := recorder("first"))
        spare._start(own, first)
        lab = spare.take(own, recorder("second"))
    assert not lab.parts
    with closing(lab.stage), closing(lab), pytest.raises(InputError, match="no-such-provider"):
        lab.start_for(own)
