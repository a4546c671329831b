"""Prior-art search, claim charts and novelty."""
