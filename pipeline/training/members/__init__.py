"""The members of a blend, and the blend itself."""
