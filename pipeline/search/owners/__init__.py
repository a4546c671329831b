"""Who holds the folder, and how close two owners are."""
