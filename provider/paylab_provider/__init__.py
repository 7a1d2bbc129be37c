"""A mock payment provider: one ledger behind a native and a Stripe dialect."""
