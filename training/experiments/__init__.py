"""Comparing methods, and reproducing the two papers' experiments."""
