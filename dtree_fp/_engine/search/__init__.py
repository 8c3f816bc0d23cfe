"""Finding each node's best split from tallies."""
