"""Builds the compiled hot loops. They are optional: without a compiler the install goes on, and Python runs them."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = ["model/text/_loops.pyx", "model/_tally.pyx", "training/fit/_windows.pyx"]
# Fused multiply-adds would round differently from the Python twins.
FLAGS = [] if sys.platform == "win32" else ["-O3", "-ffp-contract=off"]

extensions = cythonize(
    [
        Extension(source.removesuffix(".pyx").replace("/", "."), [source], extra_compile_args=FLAGS)
        for source in SOURCES
    ],
)
for extension in extensions:
    extension.optional = True  # cythonize does not pass this on
setup(ext_modules=extensions)
