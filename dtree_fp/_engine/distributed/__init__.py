"""Growth from a table that lies in partitions."""
