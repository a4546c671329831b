"""The members of a blend."""
