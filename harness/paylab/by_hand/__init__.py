"""A provider and a proxy with no target and no scenario, for `paylab up` and the pytest fixture."""
