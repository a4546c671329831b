"""Downloads from the USPTO's portal and from the archive of its tables."""
