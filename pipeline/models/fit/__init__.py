"""A whole fit: the blend, its baselines and its folds."""
