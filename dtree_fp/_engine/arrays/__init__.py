"""Finished trees as arrays, and the work that is done on them."""
