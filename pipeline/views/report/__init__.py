"""A data folder's report."""
