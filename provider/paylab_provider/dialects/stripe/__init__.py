"""The Stripe dialect."""
