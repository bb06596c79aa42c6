"""Telling people: the weekly report, and sending it and the alerts through Apprise."""
