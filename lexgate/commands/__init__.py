"""A module for each command. A command parses its options, makes one call, and prints."""
