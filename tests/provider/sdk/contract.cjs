// The official Node SDK against the provider. contract.py takes the same steps.
const assert = require("node:assert/strict");
const Stripe = require(process.argv[2]);

const { API_PORT, CONTROL_URL, CONTROL_TOKEN } = process.env;
const stripe = new Stripe("sk_test_lab", { host: "127.0.0.1", port: API_PORT, protocol: "http", maxNetworkRetries: 0 });
const intents = stripe.paymentIntents;

async function control(method, path, body) {
  const headers = { Authorization: `Bearer ${CONTROL_TOKEN}` };
  const answer = await fetch(CONTROL_URL + path, { method, headers, body: JSON.stringify(body) });
  assert.equal(answer.status, 200);
  return answer.json();
}

function pay(amount, idempotencyKey, params) {
  const card = { amount, currency: "usd", payment_method: "pm_card_visa", confirm: true };
  return intents.create({ ...card, ...params }, idempotencyKey && { idempotencyKey });
}

async function main() {
  // Pay.
  const paid = await pay(1000, "pay", { metadata: { order: "it's 1" }, expand: ["latest_charge.balance_transaction"] });
  assert.deepEqual([paid.status, paid.latest_charge.balance_transaction], ["succeeded", null]);
  const later = await intents.retrieve(paid.id, { expand: ["latest_charge.balance_transaction"] });
  assert.equal(later.latest_charge.balance_transaction.net, 1000);

  // Decline.
  const declined = await pay(1100, undefined, { payment_method: "pm_card_chargeDeclined" }).catch((error) => error);
  assert.deepEqual(
    [declined.type, declined.code, declined.payment_intent.status],
    ["StripeCardError", "card_declined", "requires_payment_method"],
  );

  // Capture.
  const held = await pay(2000, undefined, { capture_method: "manual" });
  assert.equal(held.status, "requires_capture");
  assert.equal((await intents.capture(held.id, { amount_to_capture: 1500 })).amount_received, 1500);

  // Refund.
  assert.equal((await stripe.refunds.create({ payment_intent: paid.id, amount: 300 })).status, "succeeded");
  await assert.rejects(stripe.refunds.create({ payment_intent: paid.id, amount: 701 }), {
    type: "StripeInvalidRequestError",
    message: /greater than unrefunded/,
  });
  assert.equal((await stripe.refunds.create({ charge: paid.latest_charge.id })).amount, 700);

  // Search.
  const found = await intents.search({ query: `metadata['order']:"it's 1"` });
  assert.deepEqual(found.data.map(({ id }) => id), [paid.id]);

  // Paging.
  for (const pages of [() => intents.list({ limit: 1 }), () => intents.search({ query: "amount>0", limit: 2 })]) {
    const all = await pages().autoPagingToArray({ limit: 100 });
    assert.deepEqual(all.map(({ amount }) => amount), [2000, 1100, 1000]);
  }

  // Replay.
  const [first, again] = [await pay(3000, "replay"), await pay(3000, "replay")];
  assert.deepEqual([again.id, again.lastResponse.headers["idempotent-replayed"]], [first.id, "true"]);

  // Conflict.
  await assert.rejects(pay(3001, "replay"), { type: "StripeIdempotencyError" });

  // In flight.
  await control("PUT", "/faults/hold", { kind: "hold-in-provider", scope: "all" });
  const seen = (await control("GET", "/events")).events.length;
  const waiting = pay(4000, "flight");
  assert.equal((await control("GET", `/events?after=${seen + 1}&wait=20`)).events[0].type, "provider.fault");
  await assert.rejects(pay(4000, "flight"), { statusCode: 409, code: "idempotency_key_in_use" });
  await control("POST", "/faults/hold/release");
  assert.equal((await waiting).status, "succeeded");

  // A subscription, from Checkout through a renewal to its end.
  const monthly = { currency: "usd", unit_amount: 1500, recurring: { interval: "month" } };
  const price = await stripe.prices.create({ ...monthly, product_data: { name: "Basic" } });
  const sessions = stripe.checkout.sessions;
  const line_items = [{ price: price.id, quantity: 1 }];
  const session = await sessions.create({ mode: "subscription", line_items, success_url: "https://shop.example" });
  await control("POST", `/sessions/${session.id}/change`, { change: "pay" });
  const { subscription } = await sessions.retrieve(session.id, { expand: ["subscription"] });
  assert.equal(subscription.status, "active");
  await control("POST", `/subscriptions/${subscription.id}/change`, { change: "renew" });
  const invoices = await stripe.invoices.list({ subscription: subscription.id, status: "paid" });
  assert.deepEqual(invoices.data.map((each) => each.billing_reason), ["subscription_cycle", "subscription_create"]);
  const ending = await stripe.subscriptions.update(subscription.id, { cancel_at_period_end: true });
  await control("POST", "/clock", { advance_s: 40 * 24 * 60 * 60 });
  const ended = await stripe.subscriptions.retrieve(subscription.id);
  assert.deepEqual([ended.status, ended.ended_at], ["canceled", ending.items.data[0].current_period_end]);

  // A gap in the lab.
  await assert.rejects(stripe.payouts.list(), { type: "StripeInvalidRequestError", message: /does not model/ });
}

main();
