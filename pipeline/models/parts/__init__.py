"""What the members of a blend are built from."""
