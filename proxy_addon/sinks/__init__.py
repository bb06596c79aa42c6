"""Receivers of finished exchanges that need no database: the log and the counters."""
