"""Download and read patents."""
