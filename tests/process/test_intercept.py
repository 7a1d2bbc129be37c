"""Every target here aims at Stripe's real host, so each harness runs in a network that has only loopback."""

import ssl
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from cryptography import x509

from paylab.stages.intercept import issue

HOST = "api.stripe.com"

PYTHON_SDK = """
import stripe, sitecustomize
print(sitecustomize.OWN)
for amount, transport in ((1, stripe.RequestsClient), (2, stripe.UrllibClient)):
    client = stripe.StripeClient("sk_test_fake", http_client=transport())
    payment = {"amount": 1000 + amount, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}
    client.v1.payment_intents.create(payment)
"""

NODE_BUILTINS = """
const form = (amount) => `amount=${amount}&currency=usd&payment_method=pm_card_visa&confirm=true`;
const url = "https://api.stripe.com/v1/payment_intents";
const headers = { authorization: "Bearer sk_test_fake", "content-type": "application/x-www-form-urlencoded" };
console.log(process.title);
fetch(url, { method: "POST", headers, body: form(1001) }).then(() => {
  require("https").request(url, { method: "POST", headers }, () => process.exit()).end(form(1002));
});
"""


@pytest.fixture(params=["on", "off"])
def intercepted(request, harness, namespaces, folder):
    """Runs a command to its end, and returns its log and the amounts that it charged."""

    def intercepted(command, env, **fields):
        target = {"command": command, "env": env, "intercept": [HOST], **fields}
        outer_env = {"PAYLAB_ISOLATION": request.param, "TMPDIR": str(folder)}
        process, report = harness("finish", target, python=[*namespaces, sys.executable], env=outer_env)
        process.wait(60)
        assert (report["code"], report["isolated"]) == (0, request.param == "on"), report["log"]
        return report["log"], [movement["amount"] for movement in report["movements"]]

    return intercepted


def test_stripes_python_sdk_pays_through_the_proxy_and_keeps_its_own_sitecustomize(intercepted, folder):
    (folder / "sitecustomize.py").write_text("OWN = 'my own'")
    log, amounts = intercepted([sys.executable, "-c", PYTHON_SDK], {"PYTHONPATH": str(folder)})
    assert amounts == [1001, 1002]
    assert log.startswith("my own\n")


def test_a_preloaded_sdk_pays_through_the_proxy(intercepted, folder):
    (folder / "pay.py").write_text(PYTHON_SDK.replace("print(sitecustomize.OWN)", ""))
    assert intercepted([sys.executable, "pay.py"], {}, preload=["stripe", "requests"])[1] == [1001, 1002]


def test_nodes_fetch_and_https_pay_through_the_proxy_and_keep_their_own_options(intercepted):
    log, amounts = intercepted(["node", "-e", NODE_BUILTINS], {"NODE_OPTIONS": "--title=mine"})
    assert amounts == [1001, 1002]
    assert log.startswith("mine\n")


def test_the_sandbox_intercepts_a_program_that_takes_no_preload(harness, namespaces):
    form = "amount=1001&currency=usd&payment_method=pm_card_visa&confirm=true"
    curl = [
        "curl",
        "-sSf",
        "-H",
        "Authorization: Bearer sk_test_fake",
        "-d",
        form,
        f"https://{HOST}/v1/payment_intents",
    ]
    process, report = harness("finish", {"command": curl, "intercept": [HOST]}, python=[*namespaces, sys.executable])
    process.wait(60)
    assert [movement["amount"] for movement in report["movements"]] == [1001], report["log"]


def handshake(interception, folder, name):
    (folder / "server.pem").write_text(interception.certificate + interception.key)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(folder / "server.pem")
    client = ssl.create_default_context(cadata=interception.authority)
    client.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    caller = client.wrap_bio(down, up, server_hostname=name)
    for side in (caller, server.wrap_bio(up, down, server_side=True)):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    caller.do_handshake()


def test_the_certificate_passes_strict_verification_for_its_hosts_alone(folder):
    interception = issue((HOST, "Files.Stripe.com"))
    handshake(interception, folder, HOST)
    handshake(interception, folder, "files.stripe.com")
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(interception, folder, "bank.example")
    authority = x509.load_pem_x509_certificate(interception.authority.encode())
    permitted = authority.extensions.get_extension_for_class(x509.NameConstraints).value.permitted_subtrees
    assert [name.value for name in permitted] == [HOST, "files.stripe.com"]
    assert (authority.not_valid_after_utc - datetime.now(UTC)).days < 31


def test_a_target_can_read_every_file_and_finds_no_key(folder):
    assert issue((HOST,)) is issue((HOST,))
    issue((HOST,)).write(folder / "intercept")
    files = list((folder / "intercept").iterdir())
    assert {file.stat().st_mode & 0o777 for file in files} == {0o644}
    assert not any("PRIVATE KEY" in file.read_text() for file in files)


def test_the_python_preload_redirects_nothing_unless_asked(folder):
    issue((HOST,)).write(folder)
    script = "import socket; print(socket.getaddrinfo.__module__)"
    for port, owner in ((None, "socket"), (8443, "sitecustomize")):
        env = issue((HOST,)).env(str(folder), {}, port)
        assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == f"{owner}\n"
