"""The index, search, novelty and landscapes."""
