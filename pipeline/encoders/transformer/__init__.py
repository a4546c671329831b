"""A transformer, as a CPU or a GPU runs it best."""
