// What both checkouts share: a Stripe client, and a server that takes and gives JSON.
const http = require("node:http");
const Stripe = require("stripe");

const api = new URL(process.env.STRIPE_URL ?? "https://api.stripe.com");
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY, {
  host: api.hostname,
  port: api.port,
  protocol: api.protocol.slice(0, -1),
});

// Each route takes the request's JSON, and gives an HTTP status and the JSON of the reply.
function serve(routes) {
  async function answer(request) {
    const route = routes[`${request.method} ${request.url}`];
    if (!route) return [404, { error: "no such route" }];
    const body = await new Response(request).json().catch(() => null);
    if (!Number.isSafeInteger(body?.amount) || body.amount <= 0) {
      return [400, { status: "failed", error: "amount must be a whole number of minor units" }];
    }
    return route(body);
  }
  const server = http.createServer(async (request, response) => {
    const [status, reply] = await answer(request);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(reply));
  });
  server.listen(process.env.PORT ?? 8000, process.env.HOST ?? "127.0.0.1");
}

module.exports = { stripe, serve };
