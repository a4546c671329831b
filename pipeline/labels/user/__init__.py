"""Labels from the user's own tables."""
