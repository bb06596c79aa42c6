"""Judges one web search by topic, for safeguarding."""
