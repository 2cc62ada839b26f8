"""Python's operators, with the types and the results that they have on NumPy's scalars."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from opsmith._python import dtypes
from opsmith._python.conversions import adapt_all, convert, fits, join, promote, truth
from opsmith._python.dtypes import BOOL, FLOAT, INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.values import Fact, Level, Scalar, constant, formula

_BINARY: dict[str, tuple[str, Level, Callable[[Any, Any], Any]]] = {
    "+": ("+", Level.SUM, operator.add),
    "-": ("-", Level.SUM, operator.sub),
    "*": ("*", Level.PRODUCT, operator.mul),
    "/": ("/", Level.PRODUCT, operator.truediv),
    "//": ("floordiv", Level.PRODUCT, operator.floordiv),
    "%": ("mod", Level.PRODUCT, operator.mod),
    "**": ("**", Level.POWER, operator.pow),
    "&": ("&", Level.BIT_AND, operator.and_),
    "|": ("|", Level.BIT_OR, operator.or_),
    "^": ("^", Level.BIT_XOR, operator.xor),
    "<<": ("<<", Level.SHIFT, operator.lshift),
    ">>": (">>", Level.SHIFT, operator.rshift),
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_WIDE_SIGNED = frozenset({"int32", "int64"})


def _infix(symbol: str, lhs: Scalar, rhs: Scalar, dtype: DType, **facts: Any) -> Scalar:
    word, level, _ = _BINARY[symbol]
    is_power = symbol == "**"
    text = f"{lhs.within(level + is_power)} {word} {rhs.within(level + 1)}"
    return formula(text, dtype, level, lhs, rhs, **facts)


def _fold(symbol: str, lhs: Any, rhs: Any) -> Scalar:
    if symbol in ("**", "<<") and isinstance(lhs, int) and isinstance(rhs, int) and rhs > 4096:
        raise Refusal("an integer has at most 64 bits here")
    try:
        return constant(_BINARY[symbol][2](lhs, rhs))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Refusal(str(error)) from None


def _greatest(value: Scalar) -> Any:
    """The greatest value that an integer is known to take, or None."""
    if value.below is None or value.below.constant is None:
        return value.constant
    return value.below.constant - 1


def _bounds(symbol: str, lhs: Scalar, rhs: Scalar) -> dict[str, Any]:
    """The fields of `Scalar` that are known for the result of an operator on two Python
    integers."""
    are_natural = lhs.is_at_least(0) and rhs.is_at_least(0)
    if symbol == "+" and lhs.least is not None and rhs.least is not None:
        most = [_greatest(x) for x in (lhs, rhs)]
        return {
            "least": lhs.least + rhs.least,
            "below": None if None in most else constant(sum(most) + 1),
            "at_most": lhs.below if rhs.constant == 1 else None,
        }
    if symbol == "-":
        is_known = lhs.least is not None and rhs.constant is not None
        least = lhs.least - rhs.constant if is_known else None
        below = lhs if rhs.is_at_least(1) else lhs.below if rhs.is_at_least(0) else None
        return {"least": least, "below": below, "difference": (lhs, rhs)}
    if symbol == "*":
        parts = (*(lhs.factors or (lhs,)), *(rhs.factors or (rhs,)))
        is_product = all(
            x.is_static and not x.counts_pack and (x.is_name or x.is_at_least(1) and x.constant)
            for x in parts
        )
        return {"least": 0 if are_natural else None, "factors": parts if is_product else ()}
    if symbol == "//" and are_natural:
        return {"least": 0, "below": lhs.below}
    if symbol == "%" and (rhs.is_at_least(1) or rhs.is_static and rhs.constant is None):
        return {"least": 0, "below": rhs}
    return {}


def _on_ints(symbol: str, lhs: Scalar, rhs: Scalar) -> Scalar:
    """An operator on two Python integers.

    It is index arithmetic where the dialect has that: for `+`, `-`, `*`, and division by a positive
    number. Any other is computed in `i64`, whose division rounds as Python's does.
    """
    lhs, rhs = convert(lhs, INT), convert(rhs, INT)
    if (rhs.constant, symbol) in ((0, "+"), (0, "-"), (1, "*"), (1, "//")):
        return lhs
    if (lhs.constant, symbol) in ((0, "+"), (1, "*")):
        return rhs
    facts = _bounds(symbol, lhs, rhs)
    is_positive = rhs.is_at_least(1) and not rhs.is_late or rhs.is_static and rhs.constant is None
    is_index = symbol in "+-*" or symbol in ("//", "%") and is_positive
    if is_index and all(x.constant is None or x.constant < 2**63 for x in (lhs, rhs)):
        return _infix(symbol, lhs, rhs, INT, is_static=lhs.is_static and rhs.is_static, **facts)
    if max(lhs.constant or 0, rhs.constant or 0) >= 2**63:
        raise Refusal("a Python integer has 64 bits with a sign here; compute in u64(...)")
    lhs, rhs = adapt_all([lhs, rhs], dtypes.i64)
    if rhs.constant is None:
        rhs = convert(rhs, dtypes.i64)
    lhs = lhs if lhs.constant is not None else convert(lhs, dtypes.i64)
    result = convert(_infix(symbol, lhs, rhs, dtypes.i64), INT)
    return replace(result, **{key: facts[key] for key in facts.keys() & {"least", "below"}})


def _result_type(symbol: str, lhs: Scalar, rhs: Scalar) -> DType:
    dtype = promote(lhs.type, rhs.type)
    is_bitwise = symbol in ("&", "|", "^")
    if dtype is BOOL and not is_bitwise:
        dtype = INT
    if symbol == "/" or symbol == "**" and dtype is INT and (rhs.constant or 0) < 0:
        if dtype.is_whole or dtype.is_bool:
            return FLOAT if dtype is INT else dtypes.f64
        return promote(dtype, FLOAT)
    if dtype is dtypes.boolean and not is_bitwise and symbol != "*":
        raise Refusal(f"'{symbol}' of two conditions is no arithmetic in NumPy; write int(...)")
    if (is_bitwise or symbol in ("<<", ">>")) and not (dtype.is_whole or dtype.is_bool):
        raise Refusal(f"'{symbol}' takes integers, and not {dtype}")
    if dtype.may_be_complex and (symbol in ("//", "%") or symbol == "**" and rhs.constant != 2):
        raise Refusal(f"complex numbers have no '{symbol}' here, but for the square")
    return dtype


def binary(symbol: str, lhs: Scalar, rhs: Scalar) -> Scalar:
    if lhs.constant is not None and rhs.constant is not None:
        return _fold(symbol, lhs.constant, rhs.constant)
    dtype = _result_type(symbol, lhs, rhs)
    if dtype is INT:
        return _on_ints(symbol, lhs, rhs)
    operands = adapt_all([lhs, rhs], dtype)
    if symbol in ("//", "%", "**") and dtype.members & dtypes.INTEGERS:
        # Both operands are converted, because the dialect would compute on indices if one were.
        operands = [x if x.constant is not None else convert(x, dtype) for x in operands]
    if symbol == "**" and lhs.constant is None:
        operands[0] = convert(lhs, dtype)
    is_linear = symbol in ("+", "-", "*") and dtype.is_in(_WIDE_SIGNED)
    may_wrap = not is_linear or any(x.may_wrap for x in operands)
    return _infix(symbol, operands[0], operands[1], dtype, may_wrap=may_wrap)


def unary(symbol: str, value: Scalar) -> Scalar:
    if value.type is dtypes.boolean and symbol != "~":
        raise Refusal(f"'{symbol}' of a condition is no arithmetic in NumPy; write int(...)")
    if value.type is BOOL and symbol == "~":
        raise Refusal("'~' of a Python bool is -1 or -2; write 'not'")
    if symbol == "~" and not (value.type.is_whole or value.type.is_bool):
        raise Refusal(f"'~' takes an integer, and not {value.type}")
    dtype = INT if value.type is BOOL else value.type
    if symbol == "~" and dtype is INT:
        return binary("-", constant(-1), value)
    if value.constant is not None:
        return constant(-value.constant if symbol == "-" else +value.constant)
    value = convert(value, dtype)
    if symbol == "+":
        return value
    text = symbol + value.within(Level.POWER)
    return formula(
        text, dtype, Level.SIGN, value, is_static=value.is_static, may_wrap=dtype is not INT
    )


def _facts_of(lesser: Scalar, greater: Scalar, is_strict: bool) -> tuple[Fact, ...]:
    """The bounds that follow from `lesser < greater`, or from `<=` unless `is_strict`."""
    least = None if lesser.least is None else lesser.least + is_strict
    below = greater if is_strict else greater.below
    facts = [Fact(greater.identity, least=least), Fact(lesser.identity, below=below)]
    return tuple(x for x in facts if x.subject and (x.least is not None or x.below))


def compare(symbol: str, lhs: Scalar, rhs: Scalar) -> Scalar:
    """NumPy compares integers by their values, whatever their dtypes."""
    dtype = promote(lhs.type, rhs.type)
    if dtype.may_be_complex and symbol not in ("==", "!="):
        raise Refusal("complex numbers have no order; compare their abs(), .real or .imag")
    if lhs.constant is not None and rhs.constant is not None:
        return constant(getattr(operator, _COMPARISONS[symbol])(lhs.constant, rhs.constant))
    result = BOOL if dtype.is_weak else dtypes.boolean
    facts: dict[str, Any] = {"is_static": lhs.is_static and rhs.is_static}
    if lhs.type.is_whole and rhs.type.is_whole and symbol[0] in "<>":
        lesser, greater = (lhs, rhs) if symbol[0] == "<" else (rhs, lhs)
        facts["facts_if"] = _facts_of(lesser, greater, is_strict="=" not in symbol)
        facts["facts_unless"] = _facts_of(greater, lesser, is_strict="=" in symbol)
    for own, other in ((lhs, rhs), (rhs, lhs)):
        if not (own.type.is_whole and other.type.is_whole):
            continue
        may_be_huge = "uint64" in other.type.members
        if own.type is INT and not (own.constant is not None and fits(own.constant, dtype)):
            if may_be_huge:
                return replace(_compare_with_u64(symbol, lhs, rhs), type=result, **facts)
            dtype = INT
        elif may_be_huge and not dtype.is_whole:
            raise Refusal(f"no dtype holds both {lhs.type} and {rhs.type}; convert one side")
    lhs, rhs = adapt_all([lhs, rhs], INT if dtype is BOOL else dtype)
    text = f"{lhs.within(Level.BIT_OR)} {symbol} {rhs.within(Level.BIT_OR)}"
    return formula(text, result, Level.COMPARE, lhs, rhs, **facts)


def _compare_with_u64(symbol: str, lhs: Scalar, rhs: Scalar) -> Scalar:
    """One side is a Python integer, and the other may be a u64 that exceeds every i64."""
    is_first = rhs.type is INT
    typed, zero = lhs if is_first else rhs, constant(0)
    if max(lhs.constant or 0, rhs.constant or 0) >= 2**63:
        raise Refusal(f"this number does not fit in every {typed.type}; convert with u64(...)")
    signed = convert(typed, dtypes.i64)
    plain = compare(symbol, *((signed, rhs) if is_first else (lhs, signed)))
    # This uses `&`. With `and`, the loads on the right would become conditional, and the compiler
    # could no longer check their indices before the op runs.
    is_huge = binary("&", compare(">", typed, zero), compare("<", signed, zero))
    if getattr(operator, _COMPARISONS[symbol])(is_first, not is_first):
        return binary("|", plain, is_huge)
    return binary("&", plain, negate(is_huge))


def negate(value: Scalar) -> Scalar:
    value = truth(value)
    if value.constant is not None:
        return constant(not value.constant)
    return formula(
        f"not {value.within(Level.NOT)}",
        BOOL,
        Level.NOT,
        value,
        is_static=value.is_static,
        indicator=value.indicator and f"(1 - {value.indicator})",
        facts_if=value.facts_unless,
        facts_unless=value.facts_if,
    )


def connect(word: str, lhs: Scalar, rhs: Scalar) -> Scalar:
    """`and` or `or`, of two conditions."""
    is_and = word == "and"
    if lhs.constant is not None:
        return rhs if lhs.constant == is_and else lhs
    if rhs.constant == is_and:
        return lhs
    level = Level.AND if is_and else Level.OR
    return formula(
        f"{lhs.within(level)} {word} {rhs.within(level + 1)}",
        promote(lhs.type, rhs.type),
        level,
        lhs,
        rhs,
        is_static=lhs.is_static and rhs.is_static,
        facts_if=lhs.facts_if + rhs.facts_if if is_and else (),
        facts_unless=() if is_and else lhs.facts_unless + rhs.facts_unless,
    )


def choose(condition: Scalar, first: Scalar, second: Scalar) -> Scalar:
    """`first if condition else second`"""
    if condition.constant is not None:
        return first if condition.constant else second
    dtype = join(first, second)
    is_plain = not any(x.is_late or "[" in x.text for x in (first, second))
    if dtype is INT and condition.indicator and is_plain:
        # `a if flag else b` becomes `b + flag * (a - b)`. The compiler can bound and tile a range
        # that ends at such a sum, and cannot do so for a conditional.
        step = binary("*", convert(condition, INT), binary("-", first, second))
        return binary("+", second, step)
    is_literal = first.is_literal and second.is_literal and dtype.is_weak
    if not is_literal:
        first, second = adapt_all([first, second], dtype)
    text = f"{first.within(Level.OR)} if {condition.within(Level.OR)} else {second.text}"
    least = None if first.least is None or second.least is None else min(first.least, second.least)
    facts = {"is_literal": is_literal, "least": least, "may_wrap": dtype is not INT}
    return formula(text, dtype, Level.CHOICE, condition, first, second, **facts)


def call(function: str, operands: list[Scalar], dtype: DType) -> Scalar:
    """A scalar function of the dialect, in that dtype."""
    if dtype is not INT and dtype.members & dtypes.INTEGERS:
        operands = [x if x.constant is not None else convert(x, dtype) for x in operands]
    operands = adapt_all(operands, dtype)
    text = f"{function}({', '.join(x.text for x in operands)})"
    is_static = dtype is INT and all(x.is_static for x in operands)
    return formula(
        text, dtype, Level.ATOM, *operands, is_static=is_static, may_wrap=dtype is not INT
    )


def extreme(function: str, first: Scalar, second: Scalar, dtype: DType) -> Scalar:
    """The dialect's `min` or `max`, which pass a NaN on."""
    result = call(function, [first, second], dtype)
    leasts = [x.least for x in (first, second) if x.least is not None]
    if dtype is not INT:
        return result
    if function == "max":
        return replace(result, least=max(leasts, default=None))
    least = min(leasts) if len(leasts) == 2 else None
    below = second.below or first.below
    return replace(result, least=least, below=below, at_most=first if first.is_static else second)
