"""Users' tables and lists, and what their columns and cells mean."""
