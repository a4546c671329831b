"""Tables of patents, labels or numbers, in any format."""
