"""Skipping the assertions with which mitmproxy checks each field of a message against its annotation."""


def skip_type_checks(message: object) -> None:
    """Takes the place of `MessageData.__post_init__`, which does nothing else."""
