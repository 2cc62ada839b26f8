"""Conversions between types. The dialect converts nothing by itself, so each is written out."""

import math
from dataclasses import replace

import numpy as np

from opsmith._python import dtypes
from opsmith._python.dtypes import BOOL, COMPLEX, FLOAT, INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.values import Level, Scalar, Value, as_scalar, constant, formula

_PYTHON_TYPES = {BOOL: bool, INT: int, FLOAT: float, COMPLEX: complex}


def truth(value: Scalar) -> Scalar:
    if value.type.is_bool:
        return value
    if value.constant is not None:
        return constant(bool(value.constant))
    text = f"{value.within(Level.BIT_OR)} != 0"
    return formula(text, BOOL, Level.COMPARE, value, is_static=value.is_static)


def fits(number: int, dtype: DType) -> bool:
    """Whether each integer dtype that `dtype` may be holds the number."""
    return all(
        np.iinfo(x).min <= number <= np.iinfo(x).max for x in dtype.members & dtypes.INTEGERS
    )


def _convert_constant(number: complex, dtype: DType) -> Scalar:
    if dtype.is_weak:
        try:
            return constant(_PYTHON_TYPES[dtype](number))
        except (TypeError, ValueError, OverflowError) as error:
            raise Refusal(str(error)) from None
    if dtype.is_whole and not dtype.variable:
        number = int(dtype(number))
    elif isinstance(number, bool):
        number = int(number)
    text = constant(number).text
    if isinstance(number, float) and dtype.members & dtypes.INTEGERS:
        text = str(int(number)) if math.isfinite(number) and number % 1 == 0 else f"f64({text})"
    return Scalar(f"{dtype.spelling}({text})", dtype)


def convert(value: Scalar, dtype: DType) -> Scalar:
    """Converts the value to that type explicitly, as in `f32(%x)`."""
    if dtype.is_bool:
        value = truth(value)
        return (
            value
            if dtype is BOOL and value.type is BOOL
            else replace(value, type=dtype, constant=None)
        )
    if value.constant is not None and (value.type is not COMPLEX or dtype.is_weak):
        value = _convert_constant(value.constant, dtype)
        if value.type is INT:
            return value
    if dtype is INT and value.indicator:
        return Scalar(value.indicator, INT, is_static=True, least=0)
    if value.type.spelling == dtype.spelling and not value.is_literal:
        return value if value.type is dtype else formula(value.text, dtype, value.level, value)
    least = value.least if dtype is INT and value.type.is_whole else None
    least = 0 if dtype is INT and value.type.is_bool else least
    # Without `f64`, the dialect would need each number in `i32(0.5 if c else 1.5)` to be an `i32`.
    text = value.text
    if value.is_literal and value.type is FLOAT and dtype.members & dtypes.INTEGERS:
        text = f"f64({text})"
    return formula(f"{dtype.spelling}({text})", dtype, Level.ATOM, value, least=least)


def adapt(value: Scalar, dtype: DType) -> Scalar:
    """Converts a value that will be combined with one of that dtype. A number or an index stays as
    it is, since the dialect converts those itself."""
    if dtype is INT or dtype.is_bool or not value.is_untyped:
        return convert(value, dtype)
    if value.type is FLOAT and dtype.members & dtypes.INTEGERS:
        return convert(value, dtype)
    if isinstance(value.constant, int) and not dtype.variable and not fits(value.constant, dtype):
        raise Refusal(
            f"{value.constant} does not fit in {dtype}; convert the other side with int()"
        )
    return value


def adapt_all(values: list[Scalar], dtype: DType) -> list[Scalar]:
    """Converts the operands of an operation in that dtype. At least one gets the dtype explicitly,
    so that the dialect can infer it for the others."""
    adapted = [adapt(value, dtype) for value in values]
    if dtype is not INT and all(value.is_untyped for value in adapted):
        first = min(range(len(values)), key=lambda number: values[number].constant is not None)
        adapted[first] = convert(values[first], dtype)
    return adapted


def promote(first: DType, second: DType) -> DType:
    if dtype := dtypes.promote(first, second):
        return dtype
    raise Refusal(
        f"the dtype of {first} combined with {second} would differ from call to call; "
        f"convert one side, as in {_suggest_common(first, second)}(...)"
    )


def _suggest_common(first: DType, second: DType) -> DType:
    """The dtype to suggest for both."""
    inexact = dtypes.FLOATS | dtypes.COMPLEXES
    return next((x for x in (first, second) if x.is_in(inexact)), dtypes.f64)


def join(first: Scalar, second: Scalar) -> DType:
    """The type of a value that is one or the other. It holds both without loss."""
    for own, other in ((first, second), (second, first)):
        is_narrow = other.type.is_whole and "uint64" not in other.type.members
        if own.type is INT and not own.is_literal and is_narrow:
            return INT
    dtype = promote(first.type, second.type)
    for each in (first, second):
        if each.type.is_whole and each.type.members & {"int64", "uint64"} and not dtype.is_whole:
            raise Refusal(
                f"this is {first.type} on one path and {second.type} on another, and no dtype "
                f"holds both; convert one, as in {each.type}(...)"
            )
    return dtype


def as_index(value: Value) -> Scalar:
    """A subscript, a size or the end of a range. A loaded integer needs no conversion there."""
    scalar = as_scalar(value)
    if scalar.type is BOOL:
        return convert(scalar, INT)
    if not scalar.type.is_whole:
        raise Refusal(f"an index must be an integer, and this is {scalar.type}; write int(...)")
    if scalar.is_per_dimension:
        raise Refusal("this has a value for each dimension; make it one index with ravel(...)")
    return convert(scalar, INT) if scalar.may_wrap else scalar


def as_int(value: Value) -> Scalar:
    return convert(as_index(value), INT)
