"""Tune an encoder, or distil a token table from it."""
