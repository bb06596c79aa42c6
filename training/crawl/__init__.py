"""Fetching pages for a corpus."""
