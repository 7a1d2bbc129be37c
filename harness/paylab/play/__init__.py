"""Plays a scenario on a stage, and records what happens."""
