"""Sparing mitmproxy's objects the work that serves only its interactive tools, its saved files and its own tests."""

from collections.abc import Iterable
from typing import Any

from mitmproxy import http, optmanager
from mitmproxy.proxy.context import Context

# mitmproxy compares connections by their ids, since one that is read from a file is a copy.
is_same, hash_of_identity = object.__eq__, object.__hash__


def skip_type_checks(message: object) -> None:
    """Takes the place of `MessageData.__post_init__`, which does nothing else."""


def new_unchecked(cls: type, *_: object, **__: object) -> object:
    """mitmproxy asserts for each hook and each reply that its class is a dataclass."""
    return object.__new__(cls)


@property  # type: ignore[misc]
def first_line_format(self: http.Request) -> str:
    """mitmproxy decodes the authority from IDNA to see whether there is one."""
    return "authority" if self.method == "CONNECT" else "absolute" if self.data.authority else "relative"


def init_headers(self: http.Headers, fields: Iterable[tuple[bytes, bytes]] = (), **named: str | bytes) -> None:
    self.fields = tuple(fields)
    for name, value in named.items():
        self[name.replace("_", "-")] = value


def get_header(self: http.Headers, name: str | bytes, default: Any = None) -> Any:
    """Most look-ups find nothing, which mitmproxy learns from an exception."""
    return self[name] if has_header(self, name) else default


def has_header(self: http.Headers, name: str | bytes) -> bool:
    wanted = (name.encode() if isinstance(name, str) else name).lower()
    return wanted in [key.lower() for key, _ in self.fields]


def current_option(self: optmanager._Option) -> Any:
    """mitmproxy makes a deep copy each time that it reads an option. A worker changes none."""
    return self.default if self.value is optmanager.unset else self.value


def fork(self: Context) -> Context:
    """mitmproxy makes a server's connection for each stream, and throws it away."""
    forked = object.__new__(Context)
    forked.client, forked.server, forked.options = self.client, self.server, self.options
    forked.layers = self.layers.copy()
    return forked
