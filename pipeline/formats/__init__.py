"""The USPTO's text formats, patent numbers and classification codes."""
