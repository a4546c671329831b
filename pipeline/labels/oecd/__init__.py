"""Labels from the OECD's triadic and quality tables."""
