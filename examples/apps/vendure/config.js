const { StripePlugin } = require("@vendure/payments-plugin/package/stripe");

module.exports = {
  apiOptions: { hostname: "127.0.0.1", port: Number(process.env.PORT) },
  authOptions: { cookieOptions: { secret: "only-for-the-lab" } },
  dbConnectionOptions: { type: "postgres", url: process.env.DATABASE_URL },
  paymentOptions: { paymentMethodHandlers: [] },
  plugins: [StripePlugin.init({ storeCustomersInStripe: true })],
};
