"""MSABERT, its variants and its baselines."""
