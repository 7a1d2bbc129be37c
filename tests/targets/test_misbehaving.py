"""A target that cannot be tested ends with the cause and its own output, and never passes."""

import pytest

from support.targets import bare, run_servers, server

# Short where the deadline is what ends the case. The other cases end long before the usual one.
BROKEN = {
    "hangs-at-start": (bare("hangs-at-start", start_timeout=3), "handshake within 3 s", "waiting for the database"),
    "hangs-in-call": (bare("hangs-in-call", timeout=2), "no reply within 2 s", "waiting for the database"),
    "exits-at-start": (bare("exits-at-start"), "exited with code 1 as it started", "DATABASE_URL is not set"),
    "exits-in-call": (bare("exits-in-call"), "exited with code 1 during the call", "DATABASE_URL is not set"),
    "explains-on-stdout": (server("sh", "-c", "printf 'no licence'; exit 7"), "exited with code 7", "no licence"),
    "floods-stdout": (bare("floods-stdout-at-start"), "flooded its stdout", "so much to say"),
    "floods-stderr": (bare("floods-stderr-in-call"), "flooded its output", "so much to say"),
    "endless-line": (server("sh", "-c", "yes | tr -d '\\n'"), "a line of over", "yyy"),
    "lacks-the-tool": (bare(charge={"tool": "pays"}), "no tool named `pays`. Did you mean `pay`?", ""),
    "never-pays": (bare("lazy"), "never reached the provider", ""),
    "not-found": (server("no-such-program"), "`no-such-program` could not be run", ""),
    "never-listens": (
        bare("hangs-at-start", transport="http", start_timeout=3),
        "did not answer on its port",
        "waiting for the database",
    ),
    "not-mcp": (
        server("python", "-m", "http.server", "--bind", "127.0.0.1", "{port}", transport="http"),
        "MCP connection failed at /mcp",
        "Unsupported method",
    ),
    "unmodelled": (bare("pays-out"), "does not model the endpoint POST '/payouts'", ""),
}


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    targets = {name: config for name, (config, _, _) in BROKEN.items()}
    return run_servers(tmp_path_factory.mktemp("broken"), targets, "baseline", "lost-after-commit")


def test_each_is_inconclusive_with_its_cause_and_its_own_output_and_nothing_else_is_judged(broken):
    assert broken.code == 3, broken.output
    assert broken.verdicts == {(name, "baseline"): "inconclusive" for name in BROKEN}
    for name, (_, cause, output) in BROKEN.items():
        finding = broken.findings[name, "baseline"]
        assert cause in finding["doubts"][0]["message"], name
        assert output in finding["output"], name
        assert cause in broken.output
        assert output in broken.output
    assert "Traceback" not in broken.output
    assert len(broken.findings["floods-stdout", "baseline"]["output"]) < 2000
