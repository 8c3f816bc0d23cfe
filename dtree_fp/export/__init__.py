"""Trees for machines: JSON, Python, SQL and nested dicts."""
