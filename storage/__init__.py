"""Paths and file formats of data folders and run folders."""
