"""Drafts: Word, PDF, Markdown and plain text."""
