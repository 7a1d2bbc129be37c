"""`python -m paylab_shop VARIANT --port N`: serve one reference shop."""

import argparse
import logging

import waitress
from flask import Flask, redirect, request
from werkzeug import Response

from paylab_shop import charging, flawed, sessions, sound, subscriptions_flawed
from paylab_shop.shop import Json, Shop, TooEarlyError
from paylab_shop.subscriptions import Subscriptions

VARIANTS: dict[str, type[Shop]] = {
    "shop-seeded": flawed.Seeded,
    "shop-fixed": sound.Fixed,
    "shop-sound-checkout": Shop,
    "shop-sound-fetching": sound.Fetching,
    "shop-sound-queued": sound.Queued,
    "shop-sound-deferring": sound.Deferring,
    "shop-sound-charging": charging.Charging,
    "shop-flaw-counts-call-and-event": charging.CountsCallAndEvent,
    "shop-flaw-charges-on-duplicate": charging.ChargesAgainOnDuplicate,
    "shop-flaw-checkout-without-key": charging.RetriesCheckoutWithoutKey,
    "shop-flaw-no-duplicate-check": flawed.NoDuplicateCheck,
    "shop-flaw-duplicates-in-memory": flawed.DuplicatesInMemory,
    "shop-flaw-duplicates-by-event-id": flawed.DuplicatesByEventId,
    "shop-flaw-one-refund-per-payment": flawed.OneRefundPerPayment,
    "shop-flaw-one-outcome-per-payment": flawed.OneOutcomePerPayment,
    "shop-flaw-counts-siblings": flawed.CountsSiblings,
    "shop-flaw-check-then-act": flawed.CheckThenAct,
    "shop-flaw-races-checkout": flawed.RacesCheckout,
    "shop-flaw-last-event-wins": flawed.LastEventWins,
    "shop-flaw-orders-by-timestamp": flawed.OrdersByTimestamp,
    "shop-flaw-always-acknowledges": flawed.AlwaysAcknowledges,
    "shop-flaw-marks-before-applying": flawed.MarksBeforeApplying,
    "shop-flaw-queue-cleared-at-start": flawed.QueueClearedAtStart,
    "shop-flaw-drops-taken-jobs": flawed.DropsTakenJobs,
    "shop-flaw-running-total": flawed.RunningTotal,
    "shop-flaw-ignores-failed-refund": flawed.IgnoresFailedRefund,
    "shop-flaw-grants-while-processing": flawed.GrantsWhileProcessing,
    "shop-flaw-no-signature-check": flawed.NoSignatureCheck,
    "shop-flaw-unsigned-passes": flawed.UnsignedPasses,
    "shop-flaw-no-timestamp-check": flawed.NoTimestampCheck,
    "shop-flaw-one-signature-only": flawed.OneSignatureOnly,
    "shop-deep-parks-early-refunds": flawed.ParksEarlyRefunds,
    "shop-sound-sessions": sessions.Sessions,
    "shop-flaw-grants-on-completion": sessions.GrantsOnCompletion,
    "shop-flaw-misses-delayed-success": sessions.MissesDelayedSuccess,
    "shop-flaw-counts-session-and-payment": sessions.CountsSessionAndPayment,
    "shop-flaw-expiry-ends-order": sessions.ExpiryEndsOrder,
    "shop-flaw-grants-on-expiry": sessions.GrantsOnAnySessionEvent,
    "shop-flaw-ignores-disputes": sessions.IgnoresDisputes,
    "shop-flaw-closed-means-lost": sessions.ClosedMeansLost,
    "shop-flaw-closed-means-won": sessions.ClosedMeansWon,
    "shop-flaw-reopens-disputes": sessions.ReopensDisputes,
    "shop-sound-subscriptions": Subscriptions,
    "shop-flaw-counts-both-invoice-events": subscriptions_flawed.CountsBothInvoiceEvents,
    "shop-flaw-repeats-renewals": subscriptions_flawed.RepeatsRenewals,
    "shop-flaw-credits-once": subscriptions_flawed.CreditsOnce,
    "shop-flaw-checks-renewal-then-acts": subscriptions_flawed.ChecksRenewalThenActs,
    "shop-flaw-trusts-events": subscriptions_flawed.TrustsEvents,
    "shop-flaw-orders-events-by-time": subscriptions_flawed.OrdersEventsByTime,
    "shop-flaw-invoice-activates": subscriptions_flawed.InvoiceActivates,
    "shop-flaw-trial-as-active": subscriptions_flawed.TrialAsActive,
    "shop-flaw-ignores-past-due": subscriptions_flawed.IgnoresPastDue,
    "shop-flaw-stays-past-due": subscriptions_flawed.StaysPastDue,
    "shop-flaw-keeps-first-plan": subscriptions_flawed.KeepsFirstPlan,
    "shop-flaw-ends-on-notice": subscriptions_flawed.EndsOnNotice,
    "shop-flaw-misses-the-end": subscriptions_flawed.MissesTheEnd,
    "shop-flaw-one-subscription-per-order": subscriptions_flawed.OneSubscriptionPerOrder,
    "shop-flaw-waits-for-the-session": subscriptions_flawed.WaitsForTheSession,
    "shop-flaw-hides-errors": subscriptions_flawed.HidesErrors,
    "shop-flaw-believes-any-end": subscriptions_flawed.BelievesAnyEnd,
    "shop-flaw-loses-queued-events": subscriptions_flawed.LosesQueuedEvents,
}
_THREADS = 8
_BODY_BYTES = 1024 * 1024

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = _BODY_BYTES


@app.get("/health")
def health() -> Json:
    return {"ok": True}


@app.post("/webhook")
def webhook() -> tuple[str, int]:
    try:
        return "", _shop().receive(request.get_data(), request.headers)
    except TooEarlyError:
        return "", 409


@app.post("/checkout")
def checkout() -> Json:
    asked = request.get_json()
    return _shop().check_out(asked["amount"], asked["currency"])


@app.post("/subscribe")
def subscribe() -> Response:
    shop = _shop()
    assert isinstance(shop, Subscriptions)
    return redirect(shop.subscribe(**request.get_json()), 303)


@app.post("/<any(charge, refund):operation>")
def move(operation: str) -> Json:
    return {"status": getattr(_shop(), operation)(**request.get_json())}


def _shop() -> Shop:
    shop: Shop = app.config["SHOP"]
    return shop


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("paylab_shop", description="Serve one of paylab's reference webhook apps.")
    parser.add_argument("variant", choices=VARIANTS, metavar="VARIANT", help=", ".join(VARIANTS))
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--host", default="127.0.0.1")
    arguments = parser.parse_args(argv)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app.config["SHOP"] = VARIANTS[arguments.variant]()
    waitress.serve(app, host=arguments.host, port=arguments.port, threads=_THREADS)
    return 0
