"""The loop that grows a tree, and the Python that drives it."""
