"""How long work tells its caller how far it is."""

from collections.abc import Callable
from contextlib import AbstractContextManager

Progress = Callable[[str], AbstractContextManager[Callable[[], None]]]
"""Is entered with the name of a stage, and gives a function that counts one step of it."""
