"""Encoders' files, tokens and chunks."""
