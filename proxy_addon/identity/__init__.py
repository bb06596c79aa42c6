"""Who is asking: passwords, and checking a proxy user's credentials."""
