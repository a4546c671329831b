"""The rest of a field, from a few patents that are known to belong to it."""
