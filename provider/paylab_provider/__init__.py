"""A mock payment provider: one ledger behind several dialects."""
