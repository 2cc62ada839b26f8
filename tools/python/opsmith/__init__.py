"""Tensor ops compiled from their index arithmetic, for NumPy and PyTorch."""

from opsmith import _native, ops
from opsmith._errors import CheckError, CompileError, Error, GradientError, LinAlgError
from opsmith._library import Library, jit, kernel_count, load
from opsmith._native import Op

__all__ = [
    "CheckError",
    "CompileError",
    "Error",
    "GradientError",
    "Library",
    "LinAlgError",
    "Op",
    "jit",
    "kernel_count",
    "load",
    "ops",
]
__version__ = _native.version
