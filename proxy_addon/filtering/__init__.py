"""Every decision, as plain code over plain data. It does no I/O, and is given the time."""
