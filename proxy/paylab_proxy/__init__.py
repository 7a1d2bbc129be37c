"""Stock Toxiproxy, and the tap on both sides of it, which understands HTTP and PostgreSQL."""
