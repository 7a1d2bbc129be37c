"""Clients of the control APIs of provider and proxy."""
