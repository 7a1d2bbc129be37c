// A checkout that looks careful, and is not. Compare sound.js.
const { createHash } = require("node:crypto");
const { stripe, serve } = require("./server");

// Flaw: with the start of the process in it, the key changes after a crash and differs between instances.
const startedAt = `${process.pid} ${Date.now()}`;
const key = (...parts) => ({
  idempotencyKey: createHash("sha256").update(JSON.stringify([startedAt, ...parts])).digest("hex"),
});

async function pay({ order_id, amount, currency, card }) {
  const { id } = await stripe.paymentIntents.create({ amount, currency, payment_method: card }, key("create", order_id));
  return stripe.paymentIntents.confirm(id, {}, key("confirm", order_id));
}

function refund({ request_id, payment_intent, amount }) {
  return stripe.refunds.create({ payment_intent, amount }, key("refund", request_id));
}

const reported = (move) => async (body) => {
  try {
    const { id } = await move(body);
    // Flaw: an answer without an error may still say `processing`.
    return [200, { status: "succeeded", id }];
  } catch (error) {
    if (error.rawType === "idempotency_error") return [409, { status: "conflict" }];
    if ([400, 402, 404].includes(error.statusCode)) return [402, { status: "failed", error: error.type }];
    return [502, { status: "unknown", error: error.type }];
  }
};

serve({ "POST /payments": reported(pay), "POST /refunds": reported(refund) });
