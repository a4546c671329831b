"""The USPTO's full text, in the format of each era."""
