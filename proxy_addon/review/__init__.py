"""Fixing a mistake by example: reports, the review queue, labels, allowed sites and retrained models."""
