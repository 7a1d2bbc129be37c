"""Plays scenarios on stages and records what happens."""
