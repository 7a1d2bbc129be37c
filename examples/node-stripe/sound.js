// A checkout that creates and then confirms a PaymentIntent. It is safe to retry for as long as Stripe keeps a key.
const { createHash } = require("node:crypto");
const { stripe, serve } = require("./server");

// One key for each step, the same on every attempt. The hash makes any text fit for a header.
const key = (...parts) => ({ idempotencyKey: createHash("sha256").update(JSON.stringify(parts)).digest("hex") });

async function pay({ order_id, amount, currency, card }) {
  const { id } = await stripe.paymentIntents.create({ amount, currency, payment_method: card }, key("create", order_id));
  return stripe.paymentIntents.confirm(id, {}, key("confirm", order_id));
}

function refund({ request_id, payment_intent, amount }) {
  return stripe.refunds.create({ payment_intent, amount }, key("refund", request_id));
}

const reported = (move) => async (body) => {
  try {
    const { id, status } = await move(body);
    return status === "succeeded" ? [200, { status, id }] : [202, { status: "pending", id }];
  } catch (error) {
    if (error.rawType === "idempotency_error") return [409, { status: "conflict" }];
    // Only a refusal of the request itself is final. After anything else, an attempt may have gone through.
    if ([400, 402, 404].includes(error.statusCode)) return [402, { status: "failed", error: error.type }];
    return [502, { status: "unknown", error: error.type }];
  }
};

serve({ "POST /payments": reported(pay), "POST /refunds": reported(refund) });
