"""Texts for people, and their translations. The catalogues in `locale` are gettext's."""
