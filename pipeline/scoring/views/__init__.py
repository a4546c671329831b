"""Scores as a person sees them, in a terminal or on a page."""
