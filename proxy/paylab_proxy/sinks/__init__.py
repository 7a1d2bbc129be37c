"""Takes in what a target sends to anyone but the provider. Nothing is passed on, logged or put among the events."""
