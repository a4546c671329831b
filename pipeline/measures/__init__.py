"""The measures of patent text that the economics literature uses."""
