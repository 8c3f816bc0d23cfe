"""How well trees do on rows that they have not seen."""
