"""The native dialect: the smallest JSON API that has idempotency keys and a lookup by key."""
