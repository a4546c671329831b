"""The USPTO's Open Data Portal: its client, and the plans and downloads of a fetch."""
