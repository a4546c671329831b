"""A task's patents, labels and controls, as models read them."""
