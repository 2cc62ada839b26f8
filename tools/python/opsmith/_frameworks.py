"""Helpers that the extension module calls for rare arguments, and to report failures."""

import sys
from importlib import import_module
from typing import Any, NoReturn

from opsmith._errors import ArgumentTypeError, ArgumentValueError, OutOfMemoryError

_DLPACK_CUDA_KINDS = (2, 13)  # device memory, and managed memory
_DLPACK_DEFAULT_STREAM = 1
# Sources and flags count a dtype's bits, and NumPy counts its bytes.
_AMBIGUOUS_DTYPES = {"i1": "bool", "i8": "int8", "u8": "uint8"}
_SHORT_DTYPES = {
    f"{short}{bits}": f"{full}{bits}"
    for short, full, widths in [
        ("i", "int", (16, 32, 64)),
        ("u", "uint", (16, 32, 64)),
        ("ui", "uint", (8, 16, 32, 64)),
        ("f", "float", (16, 32, 64)),
        ("bf", "bfloat", (16,)),
        ("c", "complex", (64, 128)),
    ]
    for bits in widths
}
# Halfway between the greatest bfloat16 and 2**128.
_BFLOAT16_LIMIT = float.fromhex("0x1.ffp127")


def describe_dtype(op: str, dtype: Any) -> tuple[str, bool, bool]:
    """Returns NumPy's name for a `dtype=` argument, whether the argument is PyTorch's, and whether
    the caller may cache that answer."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        return str(dtype).removeprefix("torch."), True, True
    numpy = import_module("numpy")
    if isinstance(dtype, str) and dtype in _AMBIGUOUS_DTYPES:
        raise ArgumentTypeError(
            f"{op}: the dtype '{dtype}' is {_AMBIGUOUS_DTYPES[dtype]} to Opsmith but "
            f"{numpy.dtype(dtype)} to NumPy; write the one that you mean in full"
        )
    if isinstance(dtype, str) and dtype in _SHORT_DTYPES:
        return _SHORT_DTYPES[dtype], False, True
    try:
        return str(numpy.dtype(dtype)), False, isinstance(dtype, (str, type, numpy.dtype))
    except (TypeError, ValueError):
        return str(dtype), False, isinstance(dtype, str)


def refuse_transforms(op: str) -> None:
    """Raises under `torch.vmap` and `torch.func`, whose tensors have no data of their own."""
    if getattr(sys.modules["torch"]._C, "_are_functorch_transforms_active", bool)():
        raise ArgumentValueError(
            f"{op}: an op cannot run under torch.vmap or a transform of torch.func; give it a "
            "batch dimension, and use backward() or torch.autograd.grad"
        )


def refuse_result(
    op: str, shape: tuple[int, ...], dtype: str, torch_device: Any, error: BaseException
) -> NoReturn:
    """Raises the error for a result that could not be allocated: by PyTorch on `torch_device`, or
    by NumPy if that is None."""
    framework = "numpy" if torch_device is None else "torch"
    if not isinstance(error, Exception):
        raise error
    if torch_device is not None:
        _check_device(op, import_module("torch"), torch_device)
    if isinstance(error, AttributeError | TypeError):
        raise ArgumentTypeError(f"{op}: {framework} has no dtype {dtype}") from error
    kind = ArgumentValueError if isinstance(error, ValueError) else OutOfMemoryError
    raise kind(f"{op}: cannot allocate the {dtype} result of shape {shape}") from error


def _unmasked(sequence: Any) -> Any:
    """Returns the nested lists, or raises if they hold masked elements. `numpy.asarray` would
    silently drop the masks."""
    masked = sys.modules.get("numpy.ma")
    if masked and masked.is_masked(sequence):
        raise ValueError("it has masked elements")
    if masked and isinstance(sequence, list | tuple):
        if not {int, float, bool, complex}.issuperset(map(type, sequence)):
            for item in sequence:
                _unmasked(item)
    return sequence


def to_values(sequence: Any, dtype: str) -> Any:
    """Nested lists as an array. Each number must fit the dtype, as a single number must.

    NumPy has no bfloat16, so those come as float64, which the op converts.
    """
    numpy = import_module("numpy")
    given = numpy.asarray(_unmasked(sequence))
    target = numpy.dtype("float64" if dtype == "bfloat16" else dtype)
    if numpy.can_cast(given.dtype, target) and dtype != "bfloat16":
        return given.astype(target, copy=False)
    if given.dtype.kind in "SU":
        raise ValueError("it holds text")
    if given.dtype == object and any(each is None for each in given.flat):
        raise ValueError("it holds None")
    if given.dtype.kind == "c" and target.kind not in "cb":
        raise ValueError(f"it holds complex numbers, which {dtype} cannot")
    if target.kind in "iu":
        # NumPy makes floats of a list such as [2**63, 1], and objects keep every digit.
        given = numpy.asarray(sequence, object) if given.dtype.kind in "fO" else given
        limits = numpy.iinfo(target)
        with numpy.errstate(invalid="ignore"):
            misfits = ~((given >= limits.min) & (given <= limits.max) & (given % 1 == 0))
    else:
        if given.dtype == object:
            given = given.astype(complex if target.kind == "c" else float)
        with numpy.errstate(over="ignore"):
            misfits = numpy.isinf(given.astype(target))
        misfits |= abs(given) >= _BFLOAT16_LIMIT if dtype == "bfloat16" else False
        misfits &= numpy.isfinite(given)
    if misfits.any():
        raise ValueError(f"{given[misfits][0]} does not fit in {dtype}")
    return given.astype(target, copy=False)


def bfloat16_as_bits(array: Any) -> Any:
    """A NumPy array of ml_dtypes' bfloat16, seen as uint16. Anything else gives None."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(array, numpy.ndarray) and array.dtype.name == "bfloat16":
        return array.view(numpy.dtype("uint16").newbyteorder(array.dtype.byteorder))
    return None


def to_indices(sequence: Any) -> Any:
    array = import_module("numpy").asarray(_unmasked(sequence))
    if array.dtype.kind not in "biuf":
        raise IndexError("it must hold bools, or integers that fit in 64 bits")
    return array if array.size else array.astype("intp")


def _check_device(op: str, torch: Any, device: Any) -> None:
    try:
        torch.empty(0, device=device)
    except Exception as error:
        raise ArgumentValueError(f"{op}: PyTorch cannot use device {device!r}: {error}") from error


def has_started_cuda() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.cuda.is_initialized())


def _current_stream(device: int) -> int:
    """PyTorch's current stream on that GPU if it has started CUDA, and else the default one."""
    if not has_started_cuda():
        return 0
    return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(device))


def allocate_scratch(size: int, device: int, stream: int) -> int:
    """An address from PyTorch's caching allocator, or 0 if the GPU is out of memory."""
    cuda = sys.modules["torch"].cuda
    try:
        return int(cuda.caching_allocator_alloc(size, device, stream))
    except cuda.OutOfMemoryError:
        return 0


def release_scratch(address: int) -> None:
    """PyTorch hands the memory out again only to work that is queued later in the same stream."""
    sys.modules["torch"].cuda.caching_allocator_delete(address)


def export(producer: Any, is_written: bool) -> Any:
    """Returns a DLPack capsule, whose data is ready for the stream that the call will use."""
    # JAX shares memory among its arrays, and its capsules have no flag that says so.
    if is_written and type(producer).__module__.partition(".")[0] in ("jax", "jaxlib"):
        raise TypeError("it is written, but JAX's arrays are read-only")
    kind, device = producer.__dlpack_device__()
    options = {}
    if kind in _DLPACK_CUDA_KINDS:
        options["stream"] = _current_stream(device) or _DLPACK_DEFAULT_STREAM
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
