"""Prefect flows: the order of the work, its fan-out, and where it runs."""
