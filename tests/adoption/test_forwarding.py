"""`paylab up --forward-to`, its options and its commands."""

import socket
import subprocess
import threading
from contextlib import closing

import pytest
import requests
from click.testing import CliRunner

from paylab.cli import cli
from paylab.stages.process.ports import Ports
from support.background import DEADLINE_S, PAYLAB, until
from support.receiver import Receiver, open_checkout
from support.up import running

SECRET = "whsec_not_base64"


@pytest.fixture
def free_ports():
    ports = Ports()
    yield [ports.pick(), ports.pick()]
    ports.release()


def told(up, command):
    done = up.tell(command)
    assert done.exit_code == 0, done.output
    return done.output


def test_fixed_settings_serve_a_second_start(tmp_path, free_ports):
    port, direct_port = free_ports
    with Receiver() as app, app.listen():
        argv = [*PAYLAB, "up", "-f", app.url, "--port", str(port), "--direct-port", str(direct_port)]
        argv += ["--key", "sk_test_mine", "--second-key", "rk_test_tenant2", "--webhook-secret", SECRET]
        argv += ["--price", "price_mug=1500", "-e", "checkout.*, charge.refunded", "--api-version", "2024-06-20"]
        for _ in range(2):
            with running(tmp_path, argv) as up:
                assert (up.url, up.direct) == (f"http://127.0.0.1:{port}", f"http://127.0.0.1:{direct_port}")
                shown = [up.rows[label].split()[0] for label in ("key", "tenant-2", "secret", "forward")]
                assert shown == ["sk_test_mine", "rk_test_tenant2", SECRET, f"http://{app.url}"]
                session = open_checkout(up.url, up.key, "price_mug")
                assert session["url"].startswith(f"{up.url}/hosted/")
                assert session["id"] in told(up, "pay")
                told(up, "wait")
                (event,) = app.take(SECRET)
                assert (event["type"], event["api_version"]) == ("checkout.session.completed", "2024-06-20")
                told(up, "reset-response")
                with pytest.raises(requests.ConnectionError, match="reset"):
                    up.charge("lost")
                assert up.charge("lost", up.direct).headers["Idempotent-Replayed"] == "true"
                told(up, "quit")
                up.assert_gone()


def test_commands_change_things_and_control_deliveries(tmp_path):
    with Receiver() as app, running(tmp_path, [*PAYLAB, "up", "--forward-to", app.url], subprocess.PIPE) as up:
        secret = up.rows["secret"].split()[0]
        told(up, "price price_basic=900,eur,month")
        session = open_checkout(up.url, up.key, "price_basic", "subscription")["id"]
        assert "the failed payment" in told(up, f"decline {session}")
        up.shows(f"nothing listens at localhost:{app.server_port}; next try in 1 s")
        assert "is not acknowledged: nothing listens" in up.tell("wait 0").stderr
        with app.listen():
            up.shows("(retry): the app answered 200")
            told(up, "pay email=ann@example.com")
            told(up, "wait 60")
            assert {"charge.failed", "checkout.session.completed", "invoice.paid"} <= set(app.types(secret))

            told(up, "withhold invoice.paid customer.subscription.*")
            assert "Its status is active." in told(up, "renew")
            for command in ("refund amount=400", "dispute C2", "lose-dispute", f"cancel {session}", "wait"):
                told(up, command)
            assert {"charge.refunded", "charge.dispute.closed"} <= set(app.types(secret))
            withheld = [line.split() for line in told(up, "events").splitlines() if "withheld" in line]
            up.shows(f"customer.subscription.deleted {withheld[-1][3]} is withheld")
            for command in (f"drop {withheld[0][0]}", "reorder", f"repeat {withheld[-1][3]}", "wait"):
                told(up, command)
            ids = [each[3] for each in withheld]
            assert [event["id"] for event in app.take(secret)] == [*ids[:0:-1], ids[-1]]
            assert [line.split(" ", 1)[1] for line in told(up, "ledger").splitlines()] == [
                "charge EUR 9.00 (by the buyer)",
                "charge EUR 9.00 (by the clock)",
                "refund EUR 4.00 (by hand)",
            ]

            for command, cause in [
                ("pay", "There is no session or subscription or payment that `pay` fits"),
                ("renew", "This subscription has ended"),
                ("refund 500", "write amount=500"),
                ("refund ../clock", "nothing to change with the id"),
                ("refund amount=4.50", "must be an integer"),
                ("refund change=pay", "takes no `change`"),
                ("deliver", "No event is waiting"),
                ("deliver e1", "no event `e1` that is waiting"),
                ("repeat e999", "no event `e999`"),
                ("reorder e1", "Write: reorder"),
                ("withhold a,b", "not one type of event"),
                ("wait 61", "up to 60"),
                ("price price_basic=1", "already"),
            ]:
                refused = up.tell(command)
                assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.output

            # An app that is stopped in a debugger keeps neither the commands nor the end waiting.
            debugger = threading.Event()
            app.answer = lambda event: debugger.wait(DEADLINE_S) and (200, "", {})
            told(up, "repeat")
            until(lambda: app.received)
            up.type("quit")
            up.assert_gone()
            assert "no answer within" not in up.shows("The lab has stopped.")
            debugger.set()


def test_bad_options_are_refused_with_their_cause():
    live_key = "sk_" + "live_made0up"
    with Receiver() as app, closing(socket.create_server(("127.0.0.1", 0))) as taken:
        for options, cause in [
            (["--key", live_key], "live API key"),
            (["-f", app.url, "--webhook-secret", live_key], "live API key"),
            (["--key", "sk_test_tenant2"], "key for tenant-1 must be a test key of that account"),
            (["-f", app.url, "--webhook-secret", "two words"], "no space"),
            (["-f", app.url, "--api-version", "basil"], "should be like 2024-06-20"),
            (["-f", app.url, "--port", app.server_port], "both the lab's and your app's"),
            (["--events", "invoice.paid"], "--events needs --forward-to"),
            (["--port", taken.getsockname()[1]], "cannot be used: Address already in use"),
            (["--port", app.server_port, "--direct-port", app.server_port], "must differ"),
            (["--price", "price_mug"], "ID=AMOUNT"),
            (["--price", "price_mug=15.00"], "write 1500"),
            (["--tell", "socket", "help", "--key", "sk_test_a"], "no other option"),
        ]:
            argv = ["up", *map(str, options)]
            # These two are found only as the lab starts, which needs a real stdin.
            if cause.startswith(("key for", "cannot be used")):
                done = subprocess.run([*PAYLAB, *argv], capture_output=True, text=True, timeout=DEADLINE_S)
                code, said = done.returncode, done.stderr
            else:
                done = CliRunner().invoke(cli, argv)
                code, said = done.exit_code, done.output
            assert (code, cause in said, live_key in said) == (2, True, False), said
