"""The pages' templates, and their parts."""
