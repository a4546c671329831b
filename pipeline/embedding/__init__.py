"""Chunks through a frozen encoder, into stored rows."""
