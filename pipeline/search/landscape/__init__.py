"""A field, from a few of its patents."""
