"""Growth from partitions that lie elsewhere."""
