"""Train, judge, score and explain."""
