"""Tuning an encoder, and distilling a token table."""
