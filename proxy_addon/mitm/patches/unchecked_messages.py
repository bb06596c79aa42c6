"""mitmproxy checks the type of each field of each message against its annotation, as `python -O` would not."""


def skip_type_checks(message: object) -> None:
    pass
