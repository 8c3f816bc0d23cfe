"""Famous algorithms, written only with the public names."""
