"""Test figures, their intervals, and comparisons with the baselines."""
