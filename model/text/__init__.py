"""Encoded bytes to characters to visible text to words: one path for training and serving."""

# A model records the rules that its words were read by. Raise this when the same page would give other words.
RULES_VERSION = 1
