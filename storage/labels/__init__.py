"""Labels, the cohort and the joined US tables."""
