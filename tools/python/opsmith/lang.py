"""The names in which an op is written in Python. docs/reference/python-ops.md describes them.

`opsmith.op` recognizes each function here by its identity, and compiles a call of it. The bodies
here are what `op.interpret` runs.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from math import inf, nan, pi
from typing import Any

import numpy as np

from opsmith._errors import ArgumentTypeError
from opsmith._python import dtypes as _dtypes
from opsmith._python.shapes import Form, Pack, Size, TensorType

# fmt: off
__all__ = [
    "AnyDType", "Axes", "Axis", "Broadcast", "Complex", "Float", "InOut", "Inexact", "Integer",
    "List", "Number", "OneOf", "Ordered", "PerDimension", "Permutation", "Real", "Reversal",
    "Subscript", "acos", "acosh", "amax", "amin", "argmax", "argmin", "asin", "asinh", "atan",
    "atan2", "atanh", "bf16", "bitcast", "boolean", "c64", "c128", "ceil", "clamp", "clz",
    "complex_of", "conj", "copysign", "cos", "cosh", "cumsum", "dims", "each", "empty",
    "empty_like", "epsilon", "erf", "erfc", "exp", "exp2", "expm1", "f16", "f32", "f64", "floor",
    "fmod", "full", "get", "i8", "i16", "i32", "i64", "inf", "isinf", "isnan", "log", "log1p",
    "log2", "log10", "maximum", "minimum", "nan", "pack", "philox", "pi", "popcount", "prod",
    "ravel", "real_of", "reduce", "rint", "rsqrt", "sigmoid", "sign", "sin", "sinh", "sizes",
    "sqrt", "tan", "tanh", "trunc", "u8", "u16", "u32", "u64", "uniform", "unravel", "wide",
    "zeros", "zeros_like",
]
# fmt: on

# Dtypes

# A type checker accepts `i32[n]` as an annotation only if `i32` is declared as `Any`.
boolean: Any = _dtypes.BY_NAME["bool"]
i8: Any = _dtypes.BY_NAME["int8"]
i16: Any = _dtypes.BY_NAME["int16"]
i32: Any = _dtypes.BY_NAME["int32"]
i64: Any = _dtypes.BY_NAME["int64"]
u8: Any = _dtypes.BY_NAME["uint8"]
u16: Any = _dtypes.BY_NAME["uint16"]
u32: Any = _dtypes.BY_NAME["uint32"]
u64: Any = _dtypes.BY_NAME["uint64"]
f16: Any = _dtypes.BY_NAME["float16"]
bf16: Any = _dtypes.BY_NAME["bfloat16"]
f32: Any = _dtypes.BY_NAME["float32"]
f64: Any = _dtypes.BY_NAME["float64"]
c64: Any = _dtypes.BY_NAME["complex64"]
c128: Any = _dtypes.BY_NAME["complex128"]

Integer = _dtypes.Class("integer", _dtypes.INTEGERS)
Float = _dtypes.Class("float", _dtypes.FLOATS)
Complex = _dtypes.Class("complex", _dtypes.COMPLEXES)
Real = _dtypes.Class("real", Integer.members | Float.members)
Inexact = _dtypes.Class("inexact", Float.members | Complex.members)
Number = _dtypes.Class("number", Real.members | Complex.members)
Ordered = _dtypes.Class("ordered", Real.members | {"bool"})
AnyDType = _dtypes.Class("any", Number.members | {"bool"})


def OneOf(name: str, *dtypes: Any, default: Any = None) -> Any:
    """A type variable for the listed dtypes: `OneOf("I", i32, i64)`."""
    if not dtypes or not all(isinstance(dtype, _dtypes.DType) for dtype in dtypes):
        raise ArgumentTypeError("OneOf takes a name and dtypes, as in OneOf('I', i32, i64)")
    return _dtypes.class_of(*dtypes)(name, default)


def real_of(dtype: Any) -> Any:
    """The dtype of a complex dtype's parts. Any other dtype stays as it is."""
    return _dtypes.derive("real", dtype)


def complex_of(dtype: Any) -> Any:
    """The complex dtype of the same precision."""
    return _dtypes.derive("complex", dtype)


def wide(dtype: Any) -> Any:
    """As the default of a type variable: 64 bits if `dtype` is an integer, and else `dtype`."""
    return Form("wide", dtype)


# Signatures


def sizes(names: str) -> tuple[Any, ...]:
    """Names for dimensions: `batch, n = sizes("*batch n")`. A star marks a pack."""
    words = names.replace(",", " ").split()
    for word in words:
        if not (word.isascii() and word.removeprefix("*").isidentifier()):
            raise ArgumentTypeError(f"{word!r} cannot name a size; write as in sizes('*batch n')")
    return tuple(Size(word.removeprefix("*"), is_pack=word[0] == "*") for word in words)


def each(name: str) -> Any:
    """A size or a pack that differs among the items of a list."""
    (size,) = sizes(name)
    return Size(size.name, is_pack=size.is_pack, is_each=True)


InOut: Any = Form("inout")
Broadcast: Any = Form("broadcast")
List: Any = Form("list")
Axis: Any = Form("axis")
Axes: Any = Form("axes")
Permutation: Any = Form("permutation")
Reversal: Any = Form("reversal")
Subscript: Any = Form("subscript")
PerDimension: Any = Form("index")

# Tensors


def full(like: TensorType, value: Any) -> Any:
    return np.full(like.dims, value, like.dtype.dtype)


def zeros(like: TensorType) -> Any:
    return full(like, 0)


def empty(like: TensorType) -> Any:
    """A tensor that the op will write. An element that it leaves out is 0."""
    return full(like, 0)


def zeros_like(tensor: Any) -> Any:
    return np.zeros_like(tensor)


def empty_like(tensor: Any) -> Any:
    return np.zeros_like(tensor)


def get(tensor: Any, index: Any, default: Any) -> Any:
    """`tensor[index]`, or `default` if that is out of range or the tensor is None."""
    if tensor is None:
        return default
    index = index if isinstance(index, tuple) else (index,)
    is_inside = all(0 <= i < size for i, size in zip(index, tensor.shape, strict=True))
    return tensor[index] if is_inside else tensor.dtype.type(default)


def dims(shape: Pack) -> Any:
    """The sizes of a pack's dimensions, as an array."""
    return np.array(shape.shape, int)


def pack(shape: Any) -> Any:
    """A new pack with those sizes."""
    return Pack(tuple(map(int, shape)))


def unravel(position: int, shape: Pack) -> Any:
    """The index along each dimension of a pack."""
    return np.array(np.unravel_index(position, shape.shape), int)


def ravel(index: Any, shape: Pack) -> Any:
    """The reverse of `unravel`. It is -1 for an index that is out of range."""
    is_inside = ((index >= 0) & (index < dims(shape))).all()
    return int(np.ravel_multi_index(tuple(index), shape.shape)) if is_inside else -1


# Scalar functions. Each keeps the dtype of its operands, and Python's numbers stay Python's.


def _scalar(function: Any) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        is_weak = all(type(x) in (bool, int, float, complex) for x in operands)
        result = function(*operands)
        return np.asarray(result).item() if is_weak else result

    return apply


def _in_float64(function: Callable[[float], float]) -> Callable[..., Any]:
    return lambda x: function(x) if type(x) in (int, float) else type(x)(function(x))


def _bits_of(value: Any) -> tuple[int, int]:
    width = 8 * np.asarray(value).itemsize
    return int(value) % 2**width, width


sqrt, exp, exp2, expm1 = map(_scalar, (np.sqrt, np.exp, np.exp2, np.expm1))
log, log2, log10, log1p = map(_scalar, (np.log, np.log2, np.log10, np.log1p))
sin, cos, tan, sinh, cosh, tanh = map(_scalar, (np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh))
asin, acos, atan, atan2 = map(_scalar, (np.arcsin, np.arccos, np.arctan, np.arctan2))
asinh, acosh, atanh = map(_scalar, (np.arcsinh, np.arccosh, np.arctanh))
floor, ceil, trunc, rint, sign = map(_scalar, (np.floor, np.ceil, np.trunc, np.rint, np.sign))
copysign, fmod, conj = map(_scalar, (np.copysign, np.fmod, np.conj))
isnan, isinf, minimum, maximum = map(_scalar, (np.isnan, np.isinf, np.minimum, np.maximum))
erf, erfc = _in_float64(math.erf), _in_float64(math.erfc)
rsqrt = _scalar(lambda x: 1 / np.sqrt(x))
sigmoid = _scalar(lambda x: 1 / (1 + np.exp(-x)))
clamp = _scalar(lambda x, low, high: np.minimum(np.maximum(x, low), high))


def popcount(x: Any) -> Any:
    """The number of bits that are set."""
    return type(x)(_bits_of(x)[0].bit_count())


def clz(x: Any) -> Any:
    """The number of zeros above the highest bit that is set."""
    bits, width = _bits_of(x)
    return type(x)(width - bits.bit_length())


def bitcast(x: Any, dtype: Any) -> Any:
    return np.asarray(x).view(dtype.dtype)[()]


def epsilon(dtype: Any) -> Any:
    """The distance from 1 to the next greater float."""
    return dtype(2**-7 if dtype.dtype.name == "bfloat16" else np.finfo(dtype.dtype).eps)


def philox(counter: Any, key: Any) -> tuple[Any, ...]:
    """The four `u32` words of Philox4x32-10, for a counter and a key of 64 bits."""
    (b, a), (k1, k0), c, d = divmod(int(u64(counter)), 2**32), divmod(int(u64(key)), 2**32), 0, 0
    for _ in range(10):
        p, q = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = q[0] ^ b ^ k0, q[1], p[0] ^ d ^ k1, p[1]
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return tuple(map(u32, (a, b, c, d)))


def uniform(counter: Any, key: Any) -> Any:
    """A random `f32` from 0 up to but not including 1."""
    return f32((int(philox(counter, key)[0]) >> 8) / 2**24)


# Reductions, beside Python's `sum`, `min`, `max`, `any` and `all`. In these, a NaN wins.


def prod(terms: Iterable[Any]) -> Any:
    return math.prod(terms)


def reduce(combine: Callable[[Any, Any], Any], terms: Iterable[Any], identity: Any) -> Any:
    """`combine` must be associative and commutative, and a term may be a tuple."""
    return functools.reduce(combine, terms, identity)


def cumsum(terms: Iterable[Any]) -> list[Any]:
    """The running sums. Those of floats are kept in float64."""
    values = list(terms)
    is_float = bool(values) and np.asarray(values[0]).dtype.kind not in "biuc"
    sums = itertools.accumulate(map(float, values) if is_float else values)
    return [type(values[0])(total) for total in sums]


def argmax(terms: Iterable[Any]) -> Any:
    """The position of the first greatest term, or -1 if there is none."""
    values = list(terms)
    return int(np.argmax(values)) if values else -1


def argmin(terms: Iterable[Any]) -> Any:
    values = list(terms)
    return int(np.argmin(values)) if values else -1


def amax(terms: Iterable[Any]) -> Any:
    values = list(terms)
    return values[argmax(values)] if values else -inf


def amin(terms: Iterable[Any]) -> Any:
    values = list(terms)
    return values[argmin(values)] if values else inf


# The reader needs the names above. Importing it here keeps that time out of the first definition.
import opsmith._python.definition  # noqa: E402, F401
