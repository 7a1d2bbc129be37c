"""HTTP/1.1, on both sides of a lane."""
