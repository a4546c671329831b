"""The templates, styles, tables and charts of every page."""
