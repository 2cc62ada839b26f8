"""What the extension module needs of NumPy and PyTorch. Neither is imported until it is used."""

import sys
from importlib import import_module
from typing import Any

from opsmith._errors import ArgumentTypeError, ArgumentValueError, OutOfMemoryError


def describe_dtype(dtype: Any) -> tuple[str, bool]:
    """Returns NumPy's name for a `dtype=` argument, and whether it is one of PyTorch's."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return str(dtype).removeprefix("torch."), True
    try:
        return str(import_module("numpy").dtype(dtype)), False
    except (TypeError, ValueError):
        return str(dtype), False


def empty(op: str, shape: list[int], dtype: str, use_torch: bool) -> Any:
    framework = import_module("torch" if use_torch else "numpy")
    try:
        if use_torch:
            return framework.empty(shape, dtype=getattr(framework, dtype), device="cpu")
        return framework.empty(shape, dtype)
    except (AttributeError, TypeError) as error:
        raise ArgumentTypeError(f"{op}: {framework.__name__} has no dtype {dtype}") from error
    except (MemoryError, RuntimeError, ValueError) as error:
        kind = ArgumentValueError if isinstance(error, ValueError) else OutOfMemoryError
        raise kind(f"{op}: cannot allocate a {dtype} result of shape {tuple(shape)}") from error


def note_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor it saved has changed."""
    graph = sys.modules["torch"].autograd.graph
    if tensor.is_inference():
        return
    if hasattr(graph, "increment_version"):
        graph.increment_version(tensor)
    else:  # PyTorch 1, where a write to an empty view counts.
        tensor.detach().as_strided((0,), (1,)).zero_()
