"""Any file that holds documents, read into patents and stored."""
