const { bootstrap } = require("@vendure/core");
const { populate } = require("@vendure/core/cli");
const config = require("./config");

const stripe = {
  code: "stripe",
  arguments: [
    { name: "apiKey", value: process.env.STRIPE_SECRET_KEY },
    { name: "webhookSecret", value: process.env.STRIPE_WEBHOOK_SECRET },
  ],
};
const shop = {
  defaultLanguage: "en",
  defaultZone: "Americas",
  countries: [{ name: "United States", code: "US", zone: "Americas" }],
  taxRates: [{ name: "Standard", percentage: 0 }],
  shippingMethods: [{ name: "Free", price: 0 }],
  paymentMethods: [{ name: "Stripe", handler: stripe }],
  collections: [],
};

config.dbConnectionOptions.synchronize = true;
populate(() => bootstrap(config), shop, "products.csv").then((app) => app.close());
