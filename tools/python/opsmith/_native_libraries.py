"""Finds the OpenMP runtime and the LAPACK that ops need, which other wheels may have brought."""

import ctypes
import os
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from opsmith import _native

PACKAGE = Path(_native.__file__).parent
GOMP = "libgomp.so.1"


def _files_of(package: str, pattern: str) -> list[Path]:
    """The matching files in the folder where a package is installed, without importing it."""
    spec = PathFinder.find_spec(package)
    return sorted(Path(spec.origin).parents[1].glob(pattern)) if spec and spec.origin else []


def load_openmp() -> None:
    """Loads the libgomp that PyTorch uses or will use, so that both run on one pool of threads.

    The loader gives every library that asks for libgomp.so.1 the first one that was loaded. So this
    tries PyTorch's, then the system's, then the copy in Opsmith's wheel.
    """
    for path in _files_of("torch", "torch/lib/libgomp*.so*"):
        # Older wheels of PyTorch rename their copy, as in libgomp-a34b3233.so.1. Ops do not ask for
        # that name, but the loader looks for their symbols in global libraries first.
        with suppress(OSError):
            ctypes.CDLL(str(path), os.RTLD_LOCAL if path.name == GOMP else os.RTLD_GLOBAL)
    for candidate in (GOMP, PACKAGE / "lib/opsmith/openmp" / GOMP):
        with suppress(OSError):
            ctypes.CDLL(str(candidate))
            return


def offer_lapack() -> None:
    """Names SciPy's OpenBLAS to the runtime, which loads it only if the system has no OpenBLAS."""
    for path in _files_of("scipy", "scipy.libs/lib*openblas*.so"):
        os.putenv("OPSMITH_FALLBACK_LAPACK", path)
