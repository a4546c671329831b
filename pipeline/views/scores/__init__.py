"""Scores, as people see them."""
