"""Plumbing that every package shares: errors, files, fetching and compiled twins."""
