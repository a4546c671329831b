"""Drafts and published patents as text, Word or PDF."""
