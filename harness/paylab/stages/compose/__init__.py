"""Runs each case in new containers, copied from the services of a Compose project."""
