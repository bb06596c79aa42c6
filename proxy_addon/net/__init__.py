"""Addresses, sockets and certificates, with no knowledge of the settings or the rules."""
