"""The console's password, and the sessions of those who have given it."""

import ipaddress
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from model.support.errors import UserError
from model.support.files import write_atomically
from model.text.encoding import read_text
from proxy_addon.config.schema import ConsoleSettings
from proxy_addon.identity.passwords import hash_password, verify_password
from proxy_addon.net.addresses import Address

MIN_PASSWORD_LENGTH = 10
_GUESSES = RateLimitItemPerMinute(5, multiples=15)
SESSION_SECONDS = 12 * 3600
_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"


def _password_path(state_dir: Path) -> Path:
    return state_dir / "console-password"


def first_password(state_dir: Path) -> str | None:
    """Make a password if there is none yet, and give it. Only its hash is kept."""
    if _password_path(state_dir).exists():
        return None
    password = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))
    set_password(state_dir, password)
    return password


def set_password(state_dir: Path, password: str) -> None:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise UserError(f"the password is too short. Use {MIN_PASSWORD_LENGTH} characters or more.")
    write_atomically(_password_path(state_dir), f"{hash_password(password)}\n".encode(), 0o600)


@dataclass
class Session:
    password_hash: str
    """Changing the password ends every session."""
    ends: float = field(default_factory=lambda: time.time() + SESSION_SECONDS)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[tuple[str, str]] = field(default_factory=list)
    """To be shown once, each with its tone: "done" or "fault"."""


class TooManyGuessesError(UserError):
    pass


class SessionStore:
    def __init__(self, state_dir: Path, settings: Callable[[], ConsoleSettings]) -> None:
        self._state_dir = state_dir
        self._settings = settings
        self._sessions: dict[str, Session] = {}
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._lock = threading.Lock()  # Each check of a hash takes 19 MB.

    def check(self, client: Address, password: str) -> None:
        # An IPv6 device can take any address of its /64.
        who = client if client.version == 4 else ipaddress.ip_network((client, 64), strict=False)
        with self._lock:
            if not self._limiter.hit(_GUESSES, str(who)):
                raise TooManyGuessesError(f"Too many wrong passwords. Try again in {_GUESSES.multiples} minutes.")
            if not verify_password(self._hash(), password):
                raise UserError("That is not the password.")
            self._limiter.clear(_GUESSES, str(who))

    def open_session(self) -> str:
        token, now = secrets.token_urlsafe(), time.time()
        live = {key: session for key, session in list(self._sessions.items()) if session.ends > now}
        self._sessions = live | {token: Session(self._hash())}
        return token

    def session(self, token: str) -> Session | None:
        session = self._sessions.get(token)
        return session if session and session.ends > time.time() and session.password_hash == self._hash() else None

    def close_session(self, token: str) -> None:
        self._sessions.pop(token, None)

    def _hash(self) -> str:
        if hashed := self._settings().password:
            return hashed
        if not _password_path(self._state_dir).exists():
            raise UserError("The console has no password. Set one with: lexgate password --console")
        return read_text(_password_path(self._state_dir), 1 << 20).strip()
