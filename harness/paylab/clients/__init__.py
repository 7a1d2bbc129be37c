"""Clients of targets, of their storage, and of the control APIs of provider and proxy."""
