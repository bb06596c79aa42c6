"""What of an address may be shown or stored."""

import re

from model.support.errors import printable

_MAX_URL_LENGTH = 2000
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def redact_url(url: str) -> str:
    """An address without its credentials, query, fragment or `;` parameters, any of which can hold a session."""
    return printable(_CREDENTIALS.sub("", re.split("[?#;]", url, maxsplit=1)[0], count=1)[:_MAX_URL_LENGTH])
