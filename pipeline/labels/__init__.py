"""Labels, cohorts and splits."""
