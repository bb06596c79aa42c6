"""Fitting a model's weights and thresholds, and the replay set that fine-tuning needs."""
