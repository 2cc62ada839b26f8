"""Finds an OpenMP runtime and a LAPACK for a machine that has no packages of them."""

import ctypes
import os
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from opsmith import _native

PACKAGE = Path(_native.__file__).parent
GOMP = "libgomp.so.1"


def load_openmp() -> None:
    """Loads the system's libgomp, or else the copy in Opsmith's wheel.

    The loader gives every library that asks for libgomp.so.1 the first one that was loaded. PyTorch
    asks for that name too, so both run on one pool of threads, whichever is imported first.
    """
    for candidate in (GOMP, f"{PACKAGE}/lib/opsmith/openmp/{GOMP}"):
        with suppress(OSError):
            ctypes.CDLL(candidate)
            return


def offer_lapack() -> None:
    """Names SciPy's OpenBLAS to the runtime, which loads it only if the system has no OpenBLAS."""
    scipy = PathFinder.find_spec("scipy")
    if scipy and scipy.origin:
        for path in Path(scipy.origin).parents[1].glob("scipy.libs/lib*openblas*.so"):
            os.putenv("OPSMITH_FALLBACK_LAPACK", path)
