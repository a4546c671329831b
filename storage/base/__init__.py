"""Folders, shards and tables: what every stored part is made of."""
