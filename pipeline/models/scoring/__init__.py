"""Score and explain documents with finished runs."""
