"""Synonyms, search terms and their validity."""
