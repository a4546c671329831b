"""Patents, their sources, and which row stands for each."""
