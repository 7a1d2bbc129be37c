// What the Node shops share: the server, the signature of a delivery, and the entries that its event books.
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

export const isSound = process.argv[2] === "sound";
const SIGNS = { "payment_intent.succeeded": 1, "refund.created": -1, "refund.failed": 1 };
const TOLERANCE_S = 300;

function isGenuine(body, header) {
  const stamp = header.match(/^t=(\d{1,12}),/)?.[1];
  if (!stamp || Math.abs(Date.now() / 1000 - stamp) > TOLERANCE_S) return false;
  const expected = createHmac("sha256", process.env.WEBHOOK_SECRET).update(`${stamp}.`).update(body).digest();
  const offered = [...header.matchAll(/v1=([0-9a-f]{64})\b/g)];
  return offered.some(([, signature]) => timingSafeEqual(Buffer.from(signature, "hex"), expected));
}

function entriesOf({ type, data: { object: told } }) {
  const payment = told.payment_intent ?? told.id;
  const about = { change: `${type} ${told.id}`, payment, order_id: told.metadata.order_id };
  const credit = SIGNS[type] * told.amount;
  return [
    { ...about, account: "buyer", amount: credit },
    { ...about, account: "shop", amount: -credit },
  ];
}

export function serve(book) {
  createServer(async (request, response) => {
    try {
      const body = await buffer(request);
      if (!isGenuine(body, request.headers["stripe-signature"] ?? "")) return response.writeHead(400).end();
      const event = JSON.parse(body);
      if (event.type in SIGNS) await book(entriesOf(event));
      response.end();
    } catch (error) {
      console.error(error.message);
      response.writeHead(500).end();
    }
  }).listen(process.env.PORT, "127.0.0.1");
}
