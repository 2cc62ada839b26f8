"""Evaluates Python's expressions to formulas."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import (
    arithmetic,
    calls,
    comprehensions,
    control,
    elements,
    objects,
    sequences,
    targets,
    variables,
)
from opsmith._python.conversions import as_index, as_int, convert, truth
from opsmith._python.dtypes import FLOAT, INT, DType
from opsmith._python.errors import Refusal
from opsmith._python.frames import SYMBOLS
from opsmith._python.shapes import TensorType
from opsmith._python.values import (
    Closure,
    Each,
    Items,
    Missing,
    Position,
    Scalar,
    Static,
    Tensor,
    Unset,
    Value,
    as_scalar,
    constant,
    describe,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

_ADVICE: dict[type, str] = {
    ast.Slice: "a slice can only be a ':' at the end; loop over range(start, stop) instead",
    ast.NamedExpr: "':=' is not supported; assign on a line of its own",
    ast.Starred: "'*' cannot unpack here; name each item",
    ast.Yield: "a function cannot yield; return a generator expression, or write the loop in place",
    ast.Dict: "a dict is not supported; use a tuple or a tensor",
    ast.Set: "a set is not supported; use a tuple",
    ast.JoinedStr: "an op has no strings, but for the message of an 'assert'",
}
Lazy = Callable[[], "Value"]


def evaluate(reader: Reader, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return objects.lift(reader, value)
        case ast.Name(name):
            return look_up(reader, name)
        case ast.Attribute(owner, name):
            return objects.attribute(reader, reader.evaluate(owner), name)
        case ast.Subscript(base, index):
            return _subscript(reader, reader.evaluate(base), index)
        case ast.BinOp(lhs, operator, rhs):
            return operate(
                reader, SYMBOLS[type(operator)], reader.evaluate(lhs), reader.evaluate(rhs)
            )
        case ast.UnaryOp(ast.Not(), operand):
            return arithmetic.negate(reader.test(operand))
        case ast.UnaryOp(operator, operand):
            return arithmetic.unary(SYMBOLS[type(operator)], as_scalar(reader.evaluate(operand)))
        case ast.BoolOp():
            return _connect(reader, node, lambda x: _as_bool(reader, x))
        case ast.Compare():
            return _compare(reader, reader.evaluate(node.left), node.ops, node.comparators)
        case ast.IfExp(condition, first, second):
            holds = reader.test(condition)
            return choose(
                reader, holds, lambda: reader.evaluate(first), lambda: reader.evaluate(second)
            )
        case ast.Call():
            return calls.evaluate(reader, node)
        case ast.Tuple(items) | ast.List(items):
            return (Items if isinstance(node, ast.List) else tuple)(
                reader.evaluate(item) for item in items
            )
        case ast.ListComp():
            return comprehensions.make_list(reader, node)
        case ast.GeneratorExp() | ast.Lambda():
            return Closure(node, reader.frame)
    raise Refusal(_ADVICE.get(type(node), "an op cannot have this kind of expression"))


def look_up(reader: Reader, name: str) -> Value:
    value = reader.frame.find(name)
    if value is None:
        return objects.lift(reader, reader.frame.function.look_up(name), f"'{name}'")
    if isinstance(value, Missing):
        raise Refusal(value.reason)
    if isinstance(value, Unset):
        raise Refusal(f"'{name}' has no value here")
    return value


def operate(reader: Reader, symbol: str, lhs: Value, rhs: Value) -> Value:
    if symbol == "@" or isinstance(lhs, Tensor) or isinstance(rhs, Tensor):
        raise Refusal(f"'{symbol}' works on numbers here; loop over the elements, or call an op")
    if isinstance(lhs, Static) and isinstance(lhs.object, str):
        raise Refusal("write a message as an f-string")
    if isinstance(lhs, tuple) and symbol == "*":
        raise Refusal("a list cannot be repeated; make a tensor, as in zeros(T[n])")
    for start, index in ((lhs, rhs), (rhs, lhs)):
        if symbol == "+" and isinstance(start, Position) and not start.is_complete:
            return Position(f"({start.text}, {as_int(index).text})", start.dim)
    first, second = as_scalar(lhs), as_scalar(rhs)
    if symbol == "**" and second.constant is None and {first.type, second.type} == {INT}:
        if not second.is_at_least(0):
            second = reader.shared(second, "exponent")
            message = "a power of integers has a negative exponent; write its base as a float"
            reader.fail_if(arithmetic.compare("<", second, constant(0)), message)
    is_guarded = reader.path.is_conditional or reader.path.is_late
    if symbol in ("//", "%") and second.type is INT and second.constant is None and is_guarded:
        # The dialect checks the divisor of an index even where the division does not happen.
        is_natural = second.is_at_least(0) and not second.is_late
        second = (
            arithmetic.extreme("max", second, constant(1), INT)
            if is_natural
            else replace(second, is_static=False, least=None)
        )
    if symbol in ("*", "<<", "**") and first.type is INT and second.type is INT:
        first, second = _check_overflow(reader, symbol, first, second)
    return arithmetic.binary(symbol, first, second)


def _check_overflow(reader: Reader, symbol: str, lhs: Scalar, rhs: Scalar) -> tuple[Scalar, Scalar]:
    """A Python integer never wraps, so a product that may outgrow 64 bits is checked as the op
    runs. The compiler checks a product of sizes and axes, and an index from a tensor times a size
    or a small number is taken to fit."""

    def is_small(x: Scalar) -> bool:
        is_bounded = x.is_at_least(0) and x.below is not None and x.below.is_static
        return abs(x.constant) < 2**16 if x.constant is not None else x.is_static or is_bounded

    if symbol == "*":
        is_safe = not any(x.is_data or x.is_late for x in (lhs, rhs)) or any(
            is_small(x) and (is_small(y) or not y.is_late) for x, y in ((lhs, rhs), (rhs, lhs))
        )
    else:
        is_safe = is_small(lhs) and rhs.is_inside(constant(31 if symbol == "<<" else 3))
    if is_safe or lhs.constant is not None and rhs.constant is not None or (rhs.constant or 0) < 0:
        return lhs, rhs
    lhs, rhs = reader.shared(lhs), reader.shared(rhs)
    first, second = (convert(x, FLOAT) for x in (lhs, rhs))
    if symbol == "<<":
        second = (
            constant(2.0**rhs.constant)
            if rhs.constant is not None and rhs.constant < 999
            else arithmetic.call("exp2", [second], FLOAT)
        )
    size = arithmetic.call(
        "abs", [arithmetic.binary("**" if symbol == "**" else "*", first, second)], FLOAT
    )
    message = "a Python integer outgrows 64 bits; to wrap on purpose, compute in u64(...)"
    reader.fail_if(arithmetic.compare(">=", size, constant(2.0**63)), message)
    return lhs, rhs


def _subscript(reader: Reader, base: Value, index: ast.expr) -> Value:
    if isinstance(base, Tensor):
        part = targets.subscript(reader, base, index)
        is_whole = isinstance(index, ast.Slice) and base.is_sequence
        if is_whole:
            raise Refusal("a list cannot be sliced; write a comprehension")
        return elements.item_of(reader, part)
    if isinstance(base, Static) and isinstance(base.object, DType):
        dims = reader.evaluate(index)
        return Static(TensorType(base.object, dims if isinstance(dims, tuple) else (dims,)))
    if isinstance(base, Each) and not base.before:
        is_prefix = isinstance(index, ast.Slice) and not (index.lower or index.step)
        node = index.upper if isinstance(index, ast.Slice) and is_prefix else index
        item = as_index(reader.evaluate(node or index))
        elements.check_item(item, base.length)
        return replace(base, before=item) if is_prefix else base.size
    if not isinstance(base, tuple):
        raise Refusal(f"{describe(base)} takes no subscript")
    if not isinstance(index, ast.Slice):
        return sequences.index_tuple(reader, base, as_index(reader.evaluate(index)))
    ends = [x and as_int(reader.evaluate(x)) for x in (index.lower, index.upper, index.step)]
    if any(end and end.constant is None for end in ends) or ends[2] and ends[2].constant == 0:
        raise Refusal("a tuple can only be sliced by constants")
    return base[slice(*(end and end.constant for end in ends))]


# Conditions


def test(reader: Reader, node: ast.expr) -> Scalar:
    if isinstance(node, ast.BoolOp):
        return _connect(reader, node, reader.test)
    value = evaluate(reader, node)
    if isinstance(value, Static) and value.object is None:
        return constant(False)
    return constant(bool(value)) if isinstance(value, tuple) else truth(as_scalar(value))


def _as_bool(reader: Reader, node: ast.expr) -> Scalar:
    value = as_scalar(reader.evaluate(node))
    if not value.type.is_bool:
        raise Refusal("'and' and 'or' join conditions here; write 'a if a else b' for a value")
    return value


def _join_lazily(reader: Reader, word: str, first: Scalar, read: Callable[[], Scalar]) -> Scalar:
    """`and` or `or`, with a short circuit. If the second condition needs statements, they go in an
    `if`."""
    is_and = word == "and"
    if first.constant is not None:
        return read() if first.constant == is_and else first
    with reader.under(first, is_and):
        second, lines = reader.capture(read)
    both = arithmetic.connect(word, first, second)
    if not lines:
        return both

    def rest() -> Value:
        reader.lines += lines
        return second

    blocks: tuple[Lazy, Lazy] = (rest, lambda: constant(not is_and))
    result = as_scalar(_choose_by_branch(reader, first, *(blocks if is_and else blocks[::-1])))
    return replace(result, facts_if=both.facts_if, facts_unless=both.facts_unless)


def _connect(reader: Reader, node: ast.BoolOp, read: Callable[[ast.expr], Scalar]) -> Scalar:
    result = read(node.values[0])
    word = "and" if isinstance(node.op, ast.And) else "or"
    for other in node.values[1:]:
        result = _join_lazily(reader, word, result, lambda: read(other))  # noqa: B023
    return result


def _is_none(value: Value) -> Scalar:
    if isinstance(value, Tensor) and value.storage.is_optional and not value.prefix:
        return arithmetic.negate(elements.is_given(value))
    return constant(isinstance(value, Static) and value.object is None)


def _compare_two(reader: Reader, lhs: Value, operator: ast.cmpop, rhs: Value) -> Scalar:
    if isinstance(operator, ast.Is | ast.IsNot):
        if rhs != Static(None):
            raise Refusal("'is' can only compare with None; write '=='")
        result = _is_none(lhs)
    elif isinstance(operator, ast.In | ast.NotIn):
        if not isinstance(rhs, tuple):
            raise Refusal("'in' takes a tuple here; write any(... for ...), or a comparison")
        result, number = constant(False), reader.shared(as_scalar(lhs))
        for item in rhs:
            result = arithmetic.connect(
                "or", result, arithmetic.compare("==", number, as_scalar(item))
            )
    elif (
        isinstance(lhs, tuple)
        and isinstance(rhs, tuple)
        and isinstance(operator, ast.Eq | ast.NotEq)
    ):
        result = constant(len(lhs) == len(rhs) and type(lhs) is type(rhs))
        for first, second in zip(lhs, rhs, strict=False):
            result = arithmetic.connect(
                "and", result, _compare_two(reader, first, ast.Eq(), second)
            )
    elif isinstance(lhs, Static) and isinstance(rhs, Static) and isinstance(lhs.object, str):
        if not isinstance(operator, ast.Eq | ast.NotEq):
            raise Refusal("strings can only be compared by '==' and '!='")
        return constant((lhs.object == rhs.object) == isinstance(operator, ast.Eq))
    else:
        return arithmetic.compare(SYMBOLS[type(operator)], as_scalar(lhs), as_scalar(rhs))
    return (
        arithmetic.negate(result)
        if isinstance(operator, ast.IsNot | ast.NotIn | ast.NotEq)
        else result
    )


def _compare(
    reader: Reader, lhs: Value, operators: list[ast.cmpop], nodes: list[ast.expr]
) -> Scalar:
    rhs = reader.evaluate(nodes[0])
    if len(nodes) > 1 and isinstance(rhs, Scalar) and rhs.loads_an_index:
        rhs = reader.named(rhs)
    result = _compare_two(reader, lhs, operators[0], rhs)
    if len(nodes) == 1:
        return result
    return _join_lazily(
        reader, "and", result, lambda: _compare(reader, rhs, operators[1:], nodes[1:])
    )


def _choose_by_branch(reader: Reader, condition: Scalar, first: Lazy, second: Lazy) -> Value:
    name = reader.stem + " "

    def block(read: Lazy) -> control.Block:
        return lambda: variables.assign(reader, [(name, read())])

    with reader.inside(reader.frame.nested()):
        control.branch(reader, condition, block(first), block(second))
        return look_up(reader, name)


def choose(reader: Reader, condition: Scalar, first: Lazy, second: Lazy) -> Value:
    """`first if condition else second`. It is an `if` statement if a side needs statements."""
    if condition.constant is not None:
        return first() if condition.constant else second()
    sides = []
    for holds, read in ((True, first), (False, second)):
        with reader.under(condition, holds):
            sides.append(reader.capture(read))
    (then, steps), (otherwise, other_steps) = sides
    if isinstance(then, Scalar) and isinstance(otherwise, Scalar) and not steps + other_steps:
        return arithmetic.choose(condition, then, otherwise)

    def replay(number: int) -> Value:
        reader.lines += sides[number][1]
        return sides[number][0]

    return _choose_by_branch(reader, condition, lambda: replay(0), lambda: replay(1))
