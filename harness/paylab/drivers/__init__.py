"""One driver for each kind of target."""
