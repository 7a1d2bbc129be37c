"""A target gets fake keys, none of the user's secrets, and no way to a listener that stands for the outside."""

import json
import socket

from support.targets import bare, run_servers


def test_a_target_sees_no_secret_and_reaches_only_the_ports_that_it_is_allowed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        port = mock.getsockname()[1]
        looking = bare("looks-around", env={"MOCK_PORT": port})
        targets = {"cut-off": looking, "allowed": looking | {"allow_ports": [port]}}
        done = run_servers(tmp_path, targets, "baseline", env={"STRIPE_SECRET_KEY": "the-users-own"})
    assert done.code == 0, done.output
    seen = {name: json.loads((done.folder / "logs" / name / "baseline" / "target.log").read_text()) for name in targets}
    assert "STRIPE_SECRET_KEY" not in seen["cut-off"]["env"]
    assert not [name for name in seen["cut-off"]["env"] if name.startswith("PAYLAB")]
    assert seen["allowed"]["reached"]
    assert seen["cut-off"]["reached"] == ("cut-off was not cut off from the network" in done.output)


def test_a_live_looking_key_is_refused_and_not_repeated(tmp_path):
    key = "sk_" + "live_" + "madeUpForThisTest"
    done = run_servers(tmp_path, {"mine": bare(env={"KEY": key})}, "baseline")
    assert done.code == 2
    assert "live API key" in done.output
    assert key not in done.output
    assert not (done.folder / "trace.jsonl").exists()
