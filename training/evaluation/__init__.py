"""Measuring a model's error rates."""
