"""The patents, labels and controls that a training reads."""
