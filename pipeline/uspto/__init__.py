"""The USPTO's portal, text formats and patent numbers."""
