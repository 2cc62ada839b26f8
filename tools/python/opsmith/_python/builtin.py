"""The functions that an op can call by name: Python's own, and those of `opsmith.lang`."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from opsmith import lang
from opsmith._python import dtypes, elements, functions, objects, reductions, sequences
from opsmith._python.arithmetic import binary
from opsmith._python.conversions import as_int, convert
from opsmith._python.dtypes import INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.functions import Handler
from opsmith._python.shapes import TensorType
from opsmith._python.text import Line
from opsmith._python.values import (
    Each,
    Position,
    Scalar,
    Static,
    Tensor,
    Value,
    as_scalar,
    constant,
    describe,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

_ZERO, _ONE, _NONE = constant(0), constant(1), Static(None)

# Reductions


def _sum(reader: Reader, source: Value, /, start: Value = _ZERO) -> Value:
    if not isinstance(source, Each) or start is not _ZERO:
        return reductions.total(reader, source, start, "+")
    whole = objects.sum_of(source)
    return Position(source.before.text, whole.text, is_complete=False) if source.before else whole


def _prod(reader: Reader, source: Value, /) -> Value:
    return reductions.total(reader, source, _ONE, "*")


def _extreme(function: str) -> Handler:
    def handle(reader: Reader, first: Value, /, *others: Value) -> Value:
        if not others:
            return reductions.python_extreme(reader, first, function)
        better = functools.partial(reductions.better, reader, function)
        return functools.reduce(better, map(as_scalar, (first, *others)))

    return handle


def _over(reduce: Callable[[Reader, Value, str], Value], function: str) -> Handler:
    return lambda reader, source, /: reduce(reader, source, function)


def _all(reader: Reader, source: Value, /) -> Value:
    if isinstance(source, Scalar) and source.is_per_dimension and source.type.is_bool:
        return source  # An assertion is the only use that it can have.
    return reductions.quantify(reader, source, "all")


# Tensors


def _as_tensor(value: Value) -> Tensor:
    if not isinstance(value, Tensor) or value.is_sequence:
        raise Refusal(f"this needs a tensor, and got {describe(value)}")
    return value


def _full(reader: Reader, like: Value, value: Value | None = None, /) -> Value:
    if not (isinstance(like, Static) and isinstance(like.object, TensorType)):
        raise Refusal("this needs a dtype with sizes, as in empty(T[m, n])")
    fill = None if value is None else as_scalar(value)
    return elements.allocate(reader, like.object.dtype, like.object.dims, fill)


def _numpy_new(fill: Scalar | None) -> Handler:
    def handle(reader: Reader, shape: Value, dtype: Value = _NONE) -> Value:
        element = dtypes.f64 if dtype == _NONE else objects.dtype_of(dtype)
        return elements.allocate(
            reader, element, shape if isinstance(shape, tuple) else [shape], fill
        )

    return handle


def _numpy_full(reader: Reader, shape: Value, fill_value: Value, dtype: Value = _NONE) -> Value:
    fill = as_scalar(fill_value)
    dtype = Static(dtypes.strong(fill.type)) if dtype == _NONE else dtype
    return _numpy_new(fill)(reader, shape, dtype)


def _like(fill: Scalar | None) -> Handler:
    def handle(reader: Reader, model: Value, /, dtype: Value = _NONE) -> Value:
        tensor = _as_tensor(model)
        element = tensor.storage.type if dtype == _NONE else objects.dtype_of(dtype)
        return elements.allocate(reader, element, tensor.dims, fill)

    return handle


def _copy(reader: Reader, tensor: Value, /) -> Value:
    copy = _like(None)(reader, tensor)
    assert isinstance(copy, Tensor)
    source = tensor if copy.dims else elements.load(reader, _as_tensor(tensor))
    elements.store(reader, copy, source)
    return copy


def _get(reader: Reader, tensor: Value, index: Value, default: Value) -> Value:
    if tensor == _NONE:
        return default
    part = _as_tensor(tensor)
    if not all(dim.is_static for dim in part.dims):
        raise Refusal("get() takes a tensor whose sizes are the op's; test the index with 'if'")
    if any(isinstance(x, Scalar) and not x.is_inside(dim) and not dim.pack
           for x, dim in zip(part.prefix, part.all_dims, strict=False)):  # fmt: skip
        raise Refusal("give get() the whole tensor and all its subscripts")
    for each in index if isinstance(index, tuple) else [index]:
        part = elements.pick(part, each)
    if part.dims:
        raise Refusal(f"this needs {len(part.dims)} more subscript(s)")
    return elements.load_or(reader, part, as_scalar(default))


# The dimensions of a pack


def _pack_in(value: Value) -> str:
    if not (isinstance(value, Scalar) and value.pack):
        raise Refusal("this needs a pack, which is a size that was made with a star")
    return value.pack


def _dims(_: Reader, shape: Value, /) -> Value:
    return Scalar(_pack_in(shape), INT, is_static=True, least=0, is_per_dimension=True)


def _pack(reader: Reader, shape: Value, /) -> Value:
    sizes = as_scalar(shape)
    if not (sizes.is_per_dimension and sizes.is_static and sizes.type is INT):
        raise Refusal("pack() takes a size for each dimension, such as dims(shape) + 2")
    if not reader.path.is_outermost:
        raise Refusal("a pack must be made outside any 'if' or loop")
    name = reader.fresh(reader.stem)
    reader.clauses.append(Line(f"let *{name} = {sizes.text}", reader.place))
    return Scalar(name, INT, is_static=True, least=0, pack=name, counts_pack=True)


def _unravel(_: Reader, position: Value, shape: Value, /) -> Value:
    axis = as_int(position)
    if axis.axis_of != _pack_in(shape):
        raise Refusal("unravel() takes the variable of a loop over that pack")
    return Scalar(axis.text, INT, least=0, is_per_dimension=True)


def _ravel(_: Reader, index: Value, shape: Value, /) -> Value:
    if not as_scalar(index).is_per_dimension or as_scalar(index).type is not INT:
        raise Refusal("ravel() takes an index for each dimension, as unravel() gives")
    return Position(as_scalar(index).text, _pack_in(shape))


def _derived(form: str) -> Handler:
    return lambda _, dtype, /: Static(dtypes.derive(form, objects.dtype_of(dtype)))


def _of_row(name: str) -> Handler:
    """`np.sum(x[i])` and its like. NumPy sums and multiplies integers in 64 bits."""

    def handle(reader: Reader, row: Value, /) -> Value:
        if len((tensor := _as_tensor(row)).dims) != 1:
            raise Refusal(f"NumPy's {name} takes one row here; for more, write a generator")
        if name in ("min", "max"):
            return reductions.numpy_extreme(reader, row, name)
        if name.startswith("arg"):
            return convert(reductions.find_place(reader, row, name), dtypes.i64)
        dtype = tensor.storage.type
        if dtype.members & dtypes.INTEGERS and not dtype.is_in(dtypes.SIGNED):
            if dtype.members - (dtypes.INTEGERS - dtypes.SIGNED):
                raise Refusal(
                    f"the dtype of this {name} would differ from call to call; write a generator"
                )
            dtype = dtypes.BY_NAME["uint64"]
        elif dtype.is_whole or dtype.is_bool:
            dtype = dtypes.i64
        start = convert(constant(int(name == "prod")), dtype)
        return reductions.total(reader, row, start, "+" if name == "sum" else "*")

    return handle


_OF_ROWS = {name: _of_row(name) for name in ("sum", "prod", "min", "max", "argmin", "argmax")}
_HANDLERS: dict[Any, Handler] = {
    **{getattr(np, name): handler for name, handler in _OF_ROWS.items()},
    **functions.HANDLERS,
    range: sequences.make_range,
    len: sequences.length_of,
    reversed: sequences.reverse,
    enumerate: sequences.enumerate_items,
    zip: sequences.zip_items,
    divmod: lambda _, a, b, /: tuple(binary(x, as_scalar(a), as_scalar(b)) for x in ("//", "%")),
    sum: _sum,
    min: _extreme("min"),
    max: _extreme("max"),
    any: _over(reductions.quantify, "any"),
    all: _all,
    math.prod: _prod,
    lang.prod: _prod,
    lang.reduce: reductions.by_function,
    lang.cumsum: reductions.running_sums,
    lang.amin: _over(reductions.numpy_extreme, "min"),
    lang.amax: _over(reductions.numpy_extreme, "max"),
    lang.argmin: _over(reductions.find_place, "argmin"),
    lang.argmax: _over(reductions.find_place, "argmax"),
    lang.empty: lambda reader, like, /: _full(reader, like),
    lang.zeros: lambda reader, like, /: _full(reader, like, _ZERO),
    lang.full: lambda reader, like, value: _full(reader, like, value),
    lang.empty_like: _like(None),
    lang.zeros_like: _like(_ZERO),
    lang.get: _get,
    lang.dims: _dims,
    lang.pack: _pack,
    lang.unravel: _unravel,
    lang.ravel: _ravel,
    lang.real_of: _derived("real"),
    lang.complex_of: _derived("complex"),
    np.empty: _numpy_new(None),
    np.zeros: _numpy_new(_ZERO),
    np.ones: _numpy_new(_ONE),
    np.full: _numpy_full,
    np.empty_like: _like(None),
    np.zeros_like: _like(_ZERO),
    np.ones_like: _like(_ONE),
}
_BY_ID = {id(function): handler for function, handler in _HANDLERS.items()}
signature_of = functools.lru_cache(256)(inspect.signature)


def _item(_: Reader, value: Value, /) -> Value:
    number = as_scalar(value)
    kinds = {dtypes.FLOAT: dtypes.FLOATS, INT: dtypes.INTEGERS, dtypes.BOOL: frozenset({"bool"})}
    for weak, members in kinds.items():
        if number.type.is_in(members):
            return convert(number, weak)
    raise Refusal("write int(...), float(...) or complex(...) in place of .item()")


def _converter(dtype: DType) -> Handler:
    return lambda _, value, /: convert(as_scalar(value), dtype)


def _fill(reader: Reader, tensor: Value, value: Value, /) -> Value:
    elements.store(reader, _as_tensor(tensor), as_scalar(value))
    return _NONE


_METHODS: dict[str, Handler] = {
    **_OF_ROWS,
    "copy": _copy,
    "fill": _fill,
    "item": _item,
    "conjugate": functions.HANDLERS[lang.conj],
}


def find(thing: Any) -> Handler | None:
    """The handler takes the reader, and then the call's arguments."""
    if isinstance(thing, DType):
        return _converter(thing)
    if isinstance(thing, type) and issubclass(thing, np.generic):
        return _converter(objects.dtype_of(Static(thing)))
    if isinstance(thing, objects.Method):
        method, owner = _METHODS[thing.name], thing.owner
        if thing.name == "fill":
            return lambda reader, value, /: method(reader, owner, value)
        return lambda reader: method(reader, owner)
    if str(getattr(thing, "__module__", "")).startswith("numba.") and thing.__name__ == "prange":
        return sequences.make_range
    return _BY_ID.get(id(thing))


def explain_unknown(callee: Value) -> str:
    module = getattr(getattr(callee, "object", None), "__module__", None) or "builtins"
    origin = "" if module == "builtins" else f" of {module.partition('.')[0]}"
    return (
        f"an op cannot call {describe(callee)}{origin}. It can call the functions of opsmith.lang, "
        "those of math and NumPy that have the same names, plain Python functions and other ops"
    )
