"""The journal of verdicts: writing, searching and exporting it."""
