"""Apprise's addresses, which say where a message goes and often hold a password."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

from model.support.errors import printable

_PARTS = re.compile(
    r"(?P<service>\w+)://(?:(?P<user>[^:/?]*)[^/?]*@)?(?P<host>[^:/?]*)[^?]*\??(?P<query>.*)", re.DOTALL
)
_FILE_OPTIONS = re.compile(r"template|pgp(key|pub|prv)|.*file")
# Encryption begins at once on this port. On any other, it is asked for with STARTTLS.
_IMPLICIT_TLS_PORT = 465


def shown(recipient: str) -> str:
    """As much as tells it from the others without a secret. For many services, the "host" is a token."""
    parts = _PARTS.fullmatch(recipient)
    if not parts:
        return "…"
    service, user, host = parts["service"].lower(), unquote(parts["user"] or ""), parts["host"]
    if service in ("mailto", "mailtos"):
        to = dict(parse_qsl(parts["query"])).get("to")
        return printable(to or (user if "@" in user else f"{user}@{host}".lstrip("@")))
    return printable(f"{service}://{host}/…" if "." in host.strip(".") and len(host) < 40 else f"{service}://…")


def names_a_file(recipient: str) -> bool:
    """Some services read a template or a key from this computer's disk."""
    pairs = re.split("[&;]", recipient.partition("?")[2])
    return any(_FILE_OPTIONS.fullmatch(unquote(pair.partition("=")[0]).strip("+-: ").lower()) for pair in pairs)


def for_email(to: str, sender: str, server: str, port: int, user: str, password: str, *, is_encrypted: bool) -> str:
    mode = "insecure" if not is_encrypted else "ssl" if port == _IMPLICIT_TLS_PORT else "starttls"
    options = {"to": to, "from": sender, "smtp": server, "mode": mode, "format": "text"}
    # Not in the query, where Apprise would decode the password twice.
    sign_in = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    return f"mailto{'s' * is_encrypted}://{sign_in}{server}:{port}?{urlencode(options, safe='@,')}"
