"""Scores and explanations for new documents."""
