"""Tokenize, embed, tune and distil."""
