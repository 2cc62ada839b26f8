"""Turns the Python objects that an op refers to into values: its globals, and their attributes."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from opsmith._library import Library
from opsmith._python import dtypes
from opsmith._python.arithmetic import binary
from opsmith._python.conversions import convert
from opsmith._python.dtypes import INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.shapes import Size, TensorType
from opsmith._python.values import (
    Each,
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


@dataclass(frozen=True)
class NumpyDType:
    """`x.dtype`, which Python can neither call nor subscript."""

    dtype: DType


@dataclass(frozen=True)
class Method:
    name: str
    owner: Value


def _lift_size(reader: Reader, size: Size) -> Value:
    if size.name == "sum" and size.operands:
        each = _lift_size(reader, size.operands[0])
        assert isinstance(each, Each)
        return sum_of(each)
    if size.operands:
        return binary(size.name, *(as_scalar(lift(reader, x)) for x in size.operands))
    if size.name not in reader.sizes:
        raise Refusal(
            f"the size '{size.name}' is no dimension of this op's parameters, so it has no value"
        )
    return reader.sizes[size.name]


def sum_of(each: Each) -> Scalar:
    if each.size.pack:
        raise Refusal("a pack that differs among the items has no sum")
    return Scalar(f"sum({each.size.text})", INT, is_static=True, least=0)


def lift(reader: Reader, thing: Any, title: str = "this") -> Value:
    """The value for a Python object from outside the op. `title` names it in an error."""
    if isinstance(thing, np.generic) and thing.dtype.name in dtypes.BY_NAME:
        return convert(constant(thing.item()), dtypes.BY_NAME[thing.dtype.name])
    for kind in (bool, int, float, complex):
        if isinstance(thing, kind):
            return constant(kind(thing))
    if isinstance(thing, tuple):
        return tuple(lift(reader, item, f"an item of {title}") for item in thing)
    if isinstance(thing, Size):
        return _lift_size(reader, thing)
    if isinstance(thing, TensorType):
        lift(reader, thing.dtype)
        return Static(replace(thing, dims=tuple(lift(reader, dim) for dim in thing.dims)))
    if isinstance(thing, DType) and thing.variable:
        reader.variables.setdefault(thing.variable, reader.place)
    if thing is None or callable(thing) or isinstance(thing, ModuleType | Library | str | np.dtype):
        return Static(thing)
    raise Refusal(
        f"{title} is of type {type(thing).__name__}, which an op cannot use. From outside, it can "
        "use numbers and tuples, which cannot change; pass a tensor as a parameter"
    )


def dtype_of(value: Value) -> DType:
    """A dtype in any form that NumPy takes."""
    thing = value.object if isinstance(value, Static) else None
    if isinstance(thing, DType | NumpyDType):
        return thing if isinstance(thing, DType) else thing.dtype
    try:
        return dtypes.BY_NAME[np.dtype(thing if thing is not None else "none").name]
    except (TypeError, KeyError):
        raise Refusal(f"this needs a dtype, and got {describe(value)}") from None


def _of_tensor(tensor: Tensor, name: str) -> Value | None:
    if tensor.is_sequence:
        return None
    if name == "size":
        return functools.reduce(functools.partial(binary, "*"), tensor.dims, constant(1))
    known: dict[str, Value] = {
        "shape": tensor.dims,
        "ndim": constant(len(tensor.dims)),
        "dtype": Static(NumpyDType(tensor.storage.type)),
    }
    methods = ("copy", "fill", "sum", "prod", "min", "max", "argmin", "argmax")
    known |= {each: Static(Method(each, tensor)) for each in methods}
    return known.get(name)


def part_of(number: Scalar, name: str) -> Scalar:
    """`.real` or `.imag`."""
    real = dtypes.derive("real", number.type)
    if number.constant is not None:
        return constant(getattr(number.constant, name))
    if real is number.type:
        return number if name == "real" else convert(constant(0), real)
    return convert(number if name == "real" else binary("*", number, constant(-1j)), real)


def _attribute_of_number(number: Scalar, name: str) -> Value | None:
    if name in ("conjugate", "item"):
        return Static(Method(name, number))
    if name == "dtype" and not number.type.is_weak:
        return Static(NumpyDType(number.type))
    return part_of(number, name) if name in ("real", "imag") else None


def attribute(reader: Reader, owner: Value, name: str) -> Value:
    thing = owner.object if isinstance(owner, Static) else None
    if isinstance(thing, ModuleType | Library):
        if not hasattr(thing, name):
            raise Refusal(f"{describe(owner)} has no attribute '{name}'")
        reader.attributes.setdefault(thing, {})[name] = getattr(thing, name)
        return lift(reader, getattr(thing, name), f"'{name}'")
    found: Value | None = None
    if isinstance(thing, NumpyDType) and name == "type":
        found = Static(thing.dtype)
    elif isinstance(owner, Tensor):
        found = _of_tensor(owner, name)
    elif isinstance(owner, Scalar):
        found = _attribute_of_number(owner, name)
    if found is None:
        advice = "; write a loop over its elements" if isinstance(owner, Tensor) else ""
        advice = (
            "; index it, or make a tensor and keep a count" if isinstance(owner, tuple) else advice
        )
        advice = "; write an f-string" if isinstance(thing, str) else advice
        raise Refusal(f"'.{name}' of {describe(owner)} is not supported{advice}")
    return found
