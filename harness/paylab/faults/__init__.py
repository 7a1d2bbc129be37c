"""Every fault that the lab can cause, in one table, and how a trace proves that one fired."""
