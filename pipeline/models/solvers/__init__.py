"""The arithmetic of fitting."""
