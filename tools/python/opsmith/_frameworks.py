"""What the extension module needs of NumPy and PyTorch. Neither is imported until it is used."""

import sys
from importlib import import_module
from typing import Any

from opsmith._errors import ArgumentTypeError, ArgumentValueError, OutOfMemoryError

_DLPACK_CUDA_KINDS = (2, 13)  # device memory, and managed memory
_DLPACK_DEFAULT_STREAM = 1


def describe_dtype(dtype: Any) -> tuple[str, bool]:
    """Returns NumPy's name for a `dtype=` argument, and whether it is one of PyTorch's."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return str(dtype).removeprefix("torch."), True
    try:
        return str(import_module("numpy").dtype(dtype)), False
    except (TypeError, ValueError):
        return str(dtype), False


def empty(op: str, shape: list[int], dtype: str, torch_device: Any) -> Any:
    """Allocates with PyTorch on that device, or with NumPy if it is None."""
    use_torch = torch_device is not None
    framework = import_module("torch" if use_torch else "numpy")
    try:
        if use_torch:
            return framework.empty(shape, dtype=getattr(framework, dtype), device=torch_device)
        return framework.empty(shape, dtype)
    except Exception as error:
        if use_torch:
            _check_device(op, framework, torch_device)
        if isinstance(error, AttributeError | TypeError):
            raise ArgumentTypeError(f"{op}: {framework.__name__} has no dtype {dtype}") from error
        kind = ArgumentValueError if isinstance(error, ValueError) else OutOfMemoryError
        raise kind(f"{op}: cannot allocate a {dtype} result of shape {tuple(shape)}") from error


def to_values(sequence: Any, dtype: str) -> Any:
    return import_module("numpy").asarray(sequence, dtype)


def to_indices(sequence: Any) -> Any:
    array = import_module("numpy").asarray(sequence)
    if array.dtype.kind not in "biuf":
        raise IndexError("it must hold bools, or integers that fit in 64 bits")
    return array if array.size else array.astype("intp")


def _check_device(op: str, torch: Any, device: Any) -> None:
    try:
        torch.empty(0, device=device)
    except Exception as error:
        raise ArgumentValueError(f"{op}: PyTorch cannot use device {device!r}: {error}") from error


def current_stream(device: int) -> int:
    """PyTorch's current stream on that GPU if it has started CUDA, and else the default one."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    return int(torch._C._cuda_getCurrentRawStream(device))


def export(producer: Any) -> Any:
    """Returns a DLPack capsule, whose data is ready for the stream that the call will use."""
    kind, device = producer.__dlpack_device__()
    if kind not in _DLPACK_CUDA_KINDS:
        return producer.__dlpack__()
    return producer.__dlpack__(stream=current_stream(device) or _DLPACK_DEFAULT_STREAM)


def note_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor it saved has changed."""
    graph = sys.modules["torch"].autograd.graph
    if tensor.is_inference():
        return
    if hasattr(graph, "increment_version"):
        graph.increment_version(tensor)
    else:  # PyTorch 1, where a write to an empty view counts.
        tensor.detach().as_strided((0,), (1,)).zero_()
