"""Pure functions of one case's trace: no network, no clock, no files."""
