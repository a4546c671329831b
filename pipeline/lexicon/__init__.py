"""Synonyms, autocomplete and encoder adaptation."""
