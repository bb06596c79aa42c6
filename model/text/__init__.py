"""Encoded bytes to characters to visible text to words: one path for training and serving."""

# A model records the rules that its words were read by. Raise this when the same page would give other words.
# Training reads no scripts and no streams, so what is found in those when serving does not count as a change.
RULES_VERSION = 1
