"""The journal: verdicts in SQLite, written in batches off the request path."""
