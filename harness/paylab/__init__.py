"""A failure lab for payment integrations."""

__version__ = "0.1.0"
