"""The faults that Lexgate reports instead of crashing."""

from pathlib import Path


class UserError(Exception):
    """Something the user can put right. The message is one line: the file, the place and the fix."""


class UnreadableError(Exception):
    """A body should be read and cannot be. The message says why and holds none of its text."""


def file_error(path: Path | str, error: OSError) -> UserError:
    """Word an operating-system error about a file that the user named."""
    if isinstance(error, FileNotFoundError):
        return UserError(f"{path}: no such file or folder. Check the path.")
    if isinstance(error, IsADirectoryError):
        return UserError(f"{path}: this is a folder. Name a file.")
    if isinstance(error, PermissionError):
        return UserError(f"{path}: permission denied. Check its owner and mode, or choose another path.")
    return UserError(f"{path}: {error.strerror or error}.")


def printable(text: str) -> str:
    """Escape what could start a new line in a log or steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
