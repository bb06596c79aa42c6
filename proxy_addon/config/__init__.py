"""`lexgate.toml`: its schema, reading it, and wording its errors."""
