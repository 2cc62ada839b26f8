"""What the extension module leaves to Python: rare arguments, and failures."""

import sys
from importlib import import_module
from typing import Any, NoReturn

from opsmith._errors import ArgumentTypeError, ArgumentValueError, OutOfMemoryError

_DLPACK_CUDA_KINDS = (2, 13)  # device memory, and managed memory
_DLPACK_DEFAULT_STREAM = 1


def describe_dtype(dtype: Any) -> tuple[str, bool, bool]:
    """NumPy's name for a `dtype=` argument, whether it is PyTorch's, and if that is for good."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return str(dtype).removeprefix("torch."), True, True
    numpy = import_module("numpy")
    try:
        return str(numpy.dtype(dtype)), False, isinstance(dtype, (str, type, numpy.dtype))
    except (TypeError, ValueError):
        return str(dtype), False, isinstance(dtype, str)


def refuse_result(
    op: str, shape: tuple[int, ...], dtype: str, torch_device: Any, error: BaseException
) -> NoReturn:
    """Says why PyTorch could not allocate on that device, or NumPy if it is None."""
    framework = "numpy" if torch_device is None else "torch"
    if not isinstance(error, Exception):
        raise error
    if torch_device is not None:
        _check_device(op, import_module("torch"), torch_device)
    if isinstance(error, AttributeError | TypeError):
        raise ArgumentTypeError(f"{op}: {framework} has no dtype {dtype}") from error
    kind = ArgumentValueError if isinstance(error, ValueError) else OutOfMemoryError
    raise kind(f"{op}: cannot allocate the {dtype} result of shape {shape}") from error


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
    options = {}
    if kind in _DLPACK_CUDA_KINDS:
        options["stream"] = current_stream(device) or _DLPACK_DEFAULT_STREAM
    try:
        return producer.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # A producer from before DLPack 1.0.
        return producer.__dlpack__(**options)


def note_write(tensor: Any) -> None:
    """Lets autograd notice that a tensor it saved has changed."""
    graph = sys.modules["torch"].autograd.graph
    if tensor.is_inference():
        return
    if hasattr(graph, "increment_version"):
        graph.increment_version(tensor)
    else:  # PyTorch 1, where a write to an empty view counts.
        tensor.detach().as_strided((0,), (1,)).zero_()
