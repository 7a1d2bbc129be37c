import { stripe } from "@better-auth/stripe";
import { betterAuth } from "better-auth";
import pg from "pg";
import Stripe from "stripe";

export const auth = betterAuth({
  database: new pg.Pool({ connectionString: process.env.DATABASE_URL }),
  emailAndPassword: { enabled: true },
  plugins: [
    stripe({
      stripeClient: new Stripe(process.env.STRIPE_SECRET_KEY),
      stripeWebhookSecret: process.env.STRIPE_WEBHOOK_SECRET,
      createCustomerOnSignUp: true,
      subscription: {
        enabled: true,
        plans: [
          { name: "basic", priceId: "price_basic" },
          { name: "plus", priceId: "price_plus" },
        ],
      },
    }),
  ],
});
