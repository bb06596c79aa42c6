"""Which words a model may count, selecting among them, and finding where they occur."""
