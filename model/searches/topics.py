"""The built-in topics of worrying searches."""

TOPICS = ("self_harm", "abuse", "violence", "gore", "pornography", "drugs")
"""The most urgent first."""
