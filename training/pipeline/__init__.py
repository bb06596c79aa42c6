"""Whole jobs, from a corpus to a model: training and fine-tuning."""
