"""Choosing between a Python module and its Cython version (its "twin"), which the install builds where it can."""

from importlib import import_module
from types import ModuleType


def prefer_compiled(module: ModuleType) -> ModuleType:
    """`package._name` if it was built, and otherwise `package.name` itself."""
    package, _, name = module.__name__.rpartition(".")
    try:
        return import_module(f"{package}._{name}")
    except ImportError:
        return module
