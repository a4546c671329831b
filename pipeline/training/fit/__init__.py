"""Fitting a model, its baselines and its folds."""
