const { createServer } = require("node:http");
const { buffer } = require("node:stream/consumers");
// With `import`, runMigrations fails: that build of the package uses __dirname.
const { runMigrations, StripeSync } = require("@supabase/stripe-sync-engine");

const { DATABASE_URL, PORT, STRIPE_SECRET_KEY, STRIPE_WEBHOOK_SECRET } = process.env;
const sync = new StripeSync({
  poolConfig: { connectionString: DATABASE_URL, allowExitOnIdle: true },
  stripeSecretKey: STRIPE_SECRET_KEY,
  stripeWebhookSecret: STRIPE_WEBHOOK_SECRET,
});

async function webhook(request, response) {
  try {
    await sync.processWebhook(await buffer(request), request.headers["stripe-signature"]);
  } catch (error) {
    console.error(error);
    response.statusCode = 400;
  }
  response.end();
}

const [command, object] = process.argv.slice(2);
if (command === "migrate") runMigrations({ databaseUrl: DATABASE_URL, schema: "stripe", logger: console });
else if (command === "backfill") sync.syncBackfill({ object });
else createServer(webhook).listen(PORT, "127.0.0.1");
