"""Who holds the folder's patents."""
