"""Tokens and embeddings."""
