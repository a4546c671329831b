"""The data folder as a whole: its parts, locks and checks."""
