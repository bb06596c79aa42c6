"""The database that holds the journal, the labels, the allowed sites and the retrained models."""
