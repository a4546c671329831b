"""What a patent is, and how its numbers are written."""
