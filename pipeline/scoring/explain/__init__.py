"""Which passages move a score."""
