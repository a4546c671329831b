"""A published US, European or international patent document, read from its PDF."""
