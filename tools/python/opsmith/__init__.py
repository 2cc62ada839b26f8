"""Tensor ops compiled from their index arithmetic, for NumPy and PyTorch."""

from typing import TYPE_CHECKING, Any

from opsmith import _native, ops
from opsmith._errors import CheckError, CompileError, Error, GradientError, LinAlgError
from opsmith._inspection import Explanation, Sweep, Timing, bench
from opsmith._library import Library, jit, kernel_count, load
from opsmith._native import Op

if TYPE_CHECKING:
    from opsmith._python.definition import gradient, op

__all__ = [
    "CheckError",
    "CompileError",
    "Error",
    "Explanation",
    "GradientError",
    "Library",
    "LinAlgError",
    "Op",
    "Sweep",
    "Timing",
    "bench",
    "gradient",
    "jit",
    "kernel_count",
    "load",
    "op",
    "ops",
]
__version__ = _native.version


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The reader of Python is imported only by programs that use it."""
        if name not in ("op", "gradient"):
            raise AttributeError(f"module 'opsmith' has no attribute {name!r}")
        from opsmith._python import definition

        return getattr(definition, name)
