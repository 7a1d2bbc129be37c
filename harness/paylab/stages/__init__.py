"""Starting, killing and removing the parts of one case, as processes or as containers."""
