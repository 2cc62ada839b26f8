"""Scalar functions. The three families differ in the types of their results.

| Called on | `opsmith.lang.exp` | `numpy.exp` | `math.exp` |
| a float32 | float32            | float32     | `float`    |
| a `float` | `float`            | float64     | `float`    |
"""

from __future__ import annotations

import cmath
import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from opsmith import lang
from opsmith._python import dtypes, objects
from opsmith._python.arithmetic import binary, call, connect, extreme, negate
from opsmith._python.conversions import adapt_all, convert, promote
from opsmith._python.dtypes import BOOL, COMPLEX, FLOAT, INT, DType, strong
from opsmith._python.errors import Refusal
from opsmith._python.values import Level, Scalar, Static, Value, as_scalar, constant, formula

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

Handler = Callable[..., "Value"]
Function = Callable[..., Scalar]

_ON_FLOATS = """sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh
    cosh tanh asinh acosh atanh erf erfc copysign sigmoid""".split()
_ON_REALS = "floor ceil trunc rint sign fmod".split()
_SPELLINGS = {"rint": "round", "sigmoid": "@sigmoid"}
_WITH_TWO = ("atan2", "copysign", "fmod", "minimum", "maximum")


def _common(operands: tuple[Scalar, ...]) -> DType:
    dtype = functools.reduce(promote, (x.type for x in operands))
    return INT if dtype is BOOL else dtype


def _apply(name: str, *operands: Scalar) -> Scalar:
    """As `opsmith.lang` has it."""
    dtype = _common(operands)
    if dtype is INT and name in _ON_FLOATS:
        dtype = FLOAT
    if name == "exp" and dtype.is_in(dtypes.COMPLEXES | {"complex"}):
        return _complex_exp(operands[0])
    allowed = dtypes.FLOATS | {"float"}
    allowed |= dtypes.INTEGERS | {"int"} if name in _ON_REALS else set()
    allowed |= dtypes.COMPLEXES if name == "log" else set()
    if not dtype.is_in(allowed):
        raise Refusal(f"{name}() is not defined for {dtype}; give it a float")
    if dtype is INT:
        return convert(call(_SPELLINGS.get(name, name), [*operands], dtypes.i64), INT)
    if dtype is FLOAT and all(x.constant is not None for x in operands):
        with np.errstate(all="ignore"):
            try:
                return constant(float(getattr(lang, name)(*(float(x.constant) for x in operands))))
            except ArithmeticError as error:
                raise Refusal(str(error)) from None
    return call(_SPELLINGS.get(name, name), [*operands], dtype)


def _complex_exp(value: Scalar) -> Scalar:
    real, imaginary = (objects.part_of(value, name) for name in ("real", "imag"))
    size = _apply("exp", real)
    parts = adapt_all([binary("*", size, _apply(x, imaginary)) for x in ("cos", "sin")], real.type)
    return formula(f"complex({parts[0].text}, {parts[1].text})", value.type, Level.ATOM, *parts)


def _to_float(_: Reader, value: Value, /) -> Value:
    if isinstance(value, Static) and isinstance(value.object, str):
        with contextlib.suppress(ValueError):
            return constant(float(value.object))
    return convert(as_scalar(value), FLOAT)


def _predicate(name: str, value: Scalar) -> Scalar:
    value = convert(value, strong(value.type))
    return formula(f"{name}({value.text})", dtypes.boolean, Level.ATOM, value)


def _is_finite(value: Scalar) -> Scalar:
    return negate(connect("or", _predicate("isnan", value), _predicate("isinf", value)))


def _extreme(name: str, first: Scalar, second: Scalar) -> Scalar:
    if (dtype := _common((first, second))).may_be_complex:
        raise Refusal("complex numbers have no order")
    return extreme(name, first, second, dtype)


def _clamp(value: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return _extreme("min", _extreme("max", value, low), high)


def _abs(value: Scalar) -> Scalar:
    if value.constant is not None:
        return constant(abs(value.constant))
    if value.type is dtypes.boolean:
        return value
    dtype = _common((value,))
    result = convert(call("abs", [value], dtype), dtypes.derive("real", dtype))
    return replace(result, least=0) if dtype is INT else result


def _conj(value: Scalar) -> Scalar:
    is_real = dtypes.derive("real", value.type) is value.type
    return value if is_real else call("conj", [value], value.type)


def _bits(name: str, value: Scalar) -> Scalar:
    if not value.type.is_whole:
        raise Refusal(f"{name}() takes an integer, and not {value.type}")
    return convert(call(name, [value], strong(value.type)), value.type)


def _rounded(name: str, value: Scalar) -> Scalar:
    """To a Python integer."""
    if value.type.is_whole or value.type.is_bool:
        return convert(value, INT)
    return convert(_apply(name, value), INT)


def _complex(real: Scalar, imaginary: Scalar = constant(0)) -> Scalar:  # noqa: B008
    if real.type.may_be_complex and imaginary.constant == 0:
        return convert(real, COMPLEX)
    parts = adapt_all([real, imaginary], FLOAT)
    return formula(f"complex({parts[0].text}, {parts[1].text})", COMPLEX, Level.ATOM, *parts)


def _random(name: str, reader: Reader, counter: Value, key: Value, /) -> Value:
    words = [convert(as_scalar(x), dtypes.BY_NAME["uint64"]) for x in (counter, key)]
    text = f"@{name}({words[0].text}, {words[1].text})"
    if name == "uniform":
        return formula(text, dtypes.BY_NAME["float32"], Level.ATOM, *words, is_late=True)
    names = [reader.fresh("word") for _ in range(4)]
    reader.emit(f"{', '.join(names)} = {text}")
    return tuple(Scalar(each, dtypes.BY_NAME["uint32"], is_late=True) for each in names)


def _bitcast(_: Reader, value: Value, dtype: Value, /) -> Value:
    number, target = as_scalar(value), objects.dtype_of(dtype)
    number = convert(number, strong(number.type))
    return formula(f"bitcast({number.text}, {target.spelling})", target, Level.ATOM, number)


def _epsilon(_: Reader, dtype: Value, /) -> Value:
    own = objects.dtype_of(dtype)
    return Scalar(f"epsilon({own.spelling})", own)


def _handler(function: Function, *counts: int) -> Handler:
    def handle(_: Reader, /, *operands: Value) -> Value:
        if len(operands) not in counts:
            raise Refusal(
                f"this function takes {counts[0]} number(s) here, and got {len(operands)}"
            )
        return function(*map(as_scalar, operands))

    return handle


def _weakly(function: Function) -> Function:
    """A predicate of Python's numbers gives a Python bool."""
    return lambda x: convert(function(x), BOOL) if x.type.is_weak else function(x)


def _as_math(function: Function) -> Function:
    def apply(*operands: Scalar) -> Scalar:
        result = function(*(x if x.type is FLOAT else convert(x, FLOAT) for x in operands))
        return convert(result, BOOL) if result.type.is_bool else result

    return apply


def _as_numpy(function: Function, needs_float: bool = False) -> Function:
    def apply(*operands: Scalar) -> Scalar:
        dtype = strong(_common(operands))
        if needs_float:
            dtype = promote(dtype, dtypes.BY_NAME["float16"]) if dtype.is_whole else dtype
        return function(*(convert(x, dtype) for x in operands))

    return apply


def _tabulate() -> dict[Any, Handler]:
    partial = functools.partial
    shared: dict[str, Function] = {name: partial(_apply, name) for name in _ON_FLOATS + _ON_REALS}
    shared |= {name: _weakly(partial(_predicate, name)) for name in ("isnan", "isinf")}
    shared |= {"minimum": partial(_extreme, "min"), "maximum": partial(_extreme, "max")}
    shared |= {"conj": _conj, "popcount": partial(_bits, "popcount"), "clz": partial(_bits, "clz")}
    table: dict[Any, Handler] = {}
    for name, function in shared.items():
        count = 2 if name in _WITH_TWO else 1
        table[getattr(lang, name)] = _handler(function, count)
        if name in ("floor", "ceil", "trunc"):
            table[getattr(math, name)] = _handler(partial(_rounded, name), 1)
        elif hasattr(math, name):
            table[getattr(math, name)] = _handler(_as_math(function), count)
        if ufunc := getattr(np, name, None) or getattr(np, f"arc{name[1:]}", None):
            table[ufunc] = _handler(
                _as_numpy(function, name in _ON_FLOATS or name == "rint"), count
            )
    return table | {
        lang.clamp: _handler(_clamp, 3),
        lang.bitcast: _bitcast,
        lang.epsilon: _epsilon,
        lang.philox: partial(_random, "philox"),
        lang.uniform: partial(_random, "uniform"),
        math.fabs: _handler(_as_math(_abs), 1),
        math.pow: _handler(_as_math(partial(binary, "**")), 2),
        math.isfinite: _handler(_as_math(_is_finite), 1),
        np.abs: _handler(_as_numpy(_abs), 1),
        np.clip: _handler(_as_numpy(_clamp), 3),
        abs: _handler(_abs, 1),
        pow: _handler(_power, 2),
        round: _handler(partial(_rounded, "rint"), 1),
        complex: _handler(_complex, 2, 1),
        float: _to_float,
        math.hypot: _handler(_as_math(lambda x, y: _abs(_complex(x, y))), 2),
        cmath.exp: _handler(lambda x: _complex_exp(convert(x, COMPLEX)), 1),
        np.isfinite: _handler(lambda x: convert(_is_finite(x), dtypes.boolean), 1),
        np.square: _handler(_as_numpy(lambda x: binary("*", x, x)), 1),
        int: _handler(lambda x: convert(x, INT), 1),
        bool: _handler(lambda x: convert(x, BOOL), 1),
    }


def _power(base: Scalar, exponent: Scalar) -> Scalar:
    if base.type is INT and exponent.type is INT and exponent.constant is None:
        raise Refusal("write a power of two integers with '**'")
    return binary("**", base, exponent)


HANDLERS = _tabulate()
