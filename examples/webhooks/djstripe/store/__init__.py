"""A Django site that sells credits, on dj-stripe."""
