"""Synonyms and completion."""
