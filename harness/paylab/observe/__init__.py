"""Plays clean purchases on an app, and drafts `state`, `expect` and `events` from what its database does."""
