"""Reference webhook apps, flawed and sound."""
