"""Stock Toxiproxy, and the HTTP-aware tap on both sides of it."""
