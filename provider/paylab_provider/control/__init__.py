"""The control port: how the harness watches, seeds and faults the provider."""
