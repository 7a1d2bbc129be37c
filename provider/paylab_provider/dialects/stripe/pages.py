"""The plain pages at which a buyer pays a Checkout Session, answers 3-D Secure, or changes a subscription.

As at Stripe, knowing the address is the only key. A page has no script and no link, and it sends the buyer on only to
a URL that the target gave.
"""

from dataclasses import dataclass, field
from html import escape
from urllib.parse import urlencode, urlsplit

from flask import request
from werkzeug import Response
from werkzeug.utils import redirect

from paylab_provider.core.ledger import Ledger, ObjectModel, Origin
from paylab_provider.core.records import Payment, Record
from paylab_provider.core.refusals import Json, Refusal
from paylab_provider.core.store import Store
from paylab_provider.dialects.stripe import objects, params, portal, session_status
from paylab_provider.dialects.stripe.resources import PortalSession, Session, SetupIntent, Subscription
from paylab_provider.dialects.stripe.shapes import client_secret
from paylab_provider.dialects.stripe.subjects import SUBJECTS

HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'", "Cache-Control": "no-store"}
STYLE = "body{font:1rem system-ui;max-width:32rem;margin:3rem auto}button{display:block;margin:.5rem 0;padding:.5rem}"
CHALLENGE = {"pass_challenge": "Pass 3-D Secure", "fail_challenge": "Fail 3-D Secure"}
TRIES = {
    "pay": "Pay",
    "decline": "Pay with a card that is declined",
    "challenge": "Pay with a card that needs 3-D Secure",
    "processing": "Pay by bank debit",
    "expire": "Abandon",
}
DEBIT = {"pay": "The bank debit succeeds", "decline": "The bank debit fails"}
BACK = "back"


@dataclass
class Page:
    title: str
    lines: list[str] = field(default_factory=list)
    # By the value that it posts: a button's label, then the kind, the record and the name of its change.
    buttons: dict[str, tuple[str, str, Record, str]] = field(default_factory=dict)
    # Where the buyer may go back to, and whether a change that leads to this page sends them there.
    return_url: str | None = None
    is_done: bool = False
    # What a button's change is given.
    settings: Json = field(default_factory=dict)


def serve(model: ObjectModel, store: Store, object_id: str) -> Response:
    with store.transaction():
        found = next(
            filter(None, (store.get(kind, object_id) for kind in (Session, PortalSession, Payment, SetupIntent))), None
        )
        if not found:
            return _html(Page("There is no such page"), 404)
        kind, origin = type(found), Origin(found.account, "buyer")
        ledger = Ledger(store, origin, model)
        page, pressed = _page(ledger, ledger.load(kind, object_id)), request.form.get("press")
        if request.method != "POST":
            return _html(page)
        if pressed == BACK and page.return_url:
            return redirect(page.return_url, 303)
        if pressed not in page.buttons:
            page.lines.append("That is no longer possible.")
            return _html(page, 409)
        _, subject, record, change = page.buttons[pressed]
        try:
            with store.transaction():
                SUBJECTS[subject].changes[change](ledger, record, page.settings)
        except Refusal as refusal:
            page.lines.append(refusal.message)
            return _html(page, 409)
        after = _page(ledger, ledger.load(kind, object_id))
        return redirect(after.return_url, 303) if after.is_done and after.return_url else _html(after)


def _buttons(subject: str, record: Record, labels: dict[str, str]) -> dict[str, tuple[str, str, Record, str]]:
    return {f"{change} {record.id}": (label, subject, record, change) for change, label in labels.items()}


def _page(ledger: Ledger, record: Record) -> Page:
    if isinstance(record, Session):
        return _session_page(ledger, record)
    if isinstance(record, PortalSession):
        return _flow_page(ledger, record) if record["flow"] else _portal_page(ledger, record)
    shown, subject = objects.render(ledger.store, record), "payments" if isinstance(record, Payment) else "setups"
    page = Page("3-D Secure", [f"The status is {shown['status']}."], is_done=shown["status"] != "requires_action")
    if not page.is_done:
        page.buttons = _buttons(subject, record, CHALLENGE)
    try:
        url = urlsplit(params.url(record.details.get("return_url"), "return_url"))
    except Refusal:
        return page
    added = urlencode({shown["object"]: record.id, f"{shown['object']}_client_secret": client_secret(record.id)})
    page.return_url = url._replace(query="&".join(filter(None, (url.query, added)))).geturl()
    return page


def _session_page(ledger: Ledger, session: Session) -> Page:
    currency = str(session["currency"]).upper()
    lines = [f"{line['description']}, quantity {line['quantity'] or 1}" for line in session["_lines"]]
    if lines:
        lines.append(f"The total is {session['amount_total']} minor units of {currency}.")
    url = session["success_url" if session["status"] == "complete" else "cancel_url"] or session["return_url"]
    page = Page("Checkout", [*lines, f"This session is {session['status']}."], is_done=session["status"] != "open")
    page.return_url = url and url.replace("{CHECKOUT_SESSION_ID}", session.id)
    if session["_is_delayed"]:
        page.buttons = _buttons("sessions", session, DEBIT)
    elif not page.is_done:
        page.buttons = _buttons(
            "sessions", session, CHALLENGE if session_status.is_waiting_for_challenge(ledger, session) else TRIES
        )
        tried = ledger.store.get(Payment, session["_payment"]) or ledger.store.get(SetupIntent, session["_setup"])
        shown = objects.render(ledger.store, tried) if tried else {}
        if error := shown.get("last_payment_error") or shown.get("last_setup_error"):
            page.lines.append(error["message"])
    return page


def _flow_page(ledger: Ledger, session: PortalSession) -> Page:
    """A flow is over once its subscription is as it asks, or has ended."""
    flow, page = session["flow"], Page("Billing", return_url=session["return_url"])
    terms, after = flow[flow["type"]], flow["after_completion"]
    subscription = ledger.load(Subscription, terms["subscription"])
    if flow["type"] == portal.CANCEL:
        is_over = bool(subscription["cancel_at"])
        labels = {"cancel_at_period_end": f"Cancel {subscription.id} at the period's end"}
    else:
        page.settings = params.picked(terms["items"][0], ["price", "quantity"])
        is_over = page.settings.items() <= subscription["_items"][0].items()
        labels = {"change_plan": "Change to {price}, quantity {quantity}".format_map(page.settings)}
    if not (is_over or subscription["ended_at"]):
        page.buttons = _buttons("subscriptions", subscription, labels)
    elif after["type"] == "portal_homepage":
        return _portal_page(ledger, session)
    elif after["type"] == "redirect":
        page.return_url, page.is_done = after["redirect"]["return_url"], True
    else:
        page.lines.append((after["hosted_confirmation"] or {}).get("custom_message") or "That is done.")
    return page


def _portal_page(ledger: Ledger, session: PortalSession) -> Page:
    page = Page("Billing", return_url=session["return_url"])
    for each in ledger.find(Subscription, **{"details.customer": session["customer"]}):
        page.lines.append(f"{each.id} is {each['status']}.")
        later = (
            {"resume": f"Keep {each.id}"}
            if each["cancel_at"]
            else {"cancel_at_period_end": f"Cancel {each.id} at the period's end"}
        )
        if not each["ended_at"]:
            page.buttons |= _buttons("subscriptions", each, later | {"cancel": f"Cancel {each.id} now"})
    return page


def _html(page: Page, status: int = 200) -> Response:
    labels = {value: button[0] for value, button in page.buttons.items()} | (
        {BACK: "Back to the shop"} if page.return_url else {}
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>{escape(page.title)}</title><style>{STYLE}</style><h1>{escape(page.title)}</h1>",
        "<p>This is paylab's mock provider. No real money moves.</p>",
        *(f"<p>{escape(line)}</p>" for line in page.lines),
        '<form method="post">',
        *(f'<button name="press" value="{escape(value)}">{escape(label)}</button>' for value, label in labels.items()),
        "</form></html>",
    ]
    return Response("\n".join(parts), status, HEADERS, mimetype="text/html")
