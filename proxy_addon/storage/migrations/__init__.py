"""Alembic's scripts. Each change to `schema.py` needs one in `versions`."""
