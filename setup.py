"""Builds the compiled hot loops. They are optional: without a compiler the install goes on, and Python runs them."""

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = cythonize([Extension("model.text._loops", ["model/text/_loops.pyx"])], build_dir="build")
for extension in extensions:
    extension.optional = True  # cythonize does not pass this on
setup(ext_modules=extensions)
