"""What a `for` can run over, and tuples that are indexed by a variable."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import elements
from opsmith._python.arithmetic import binary, choose, compare, connect, extreme, unary
from opsmith._python.control import position_in
from opsmith._python.conversions import as_int
from opsmith._python.dtypes import FLOAT, INT
from opsmith._python.errors import Refusal
from opsmith._python.values import (
    Each,
    Iteration,
    Level,
    Scalar,
    Storage,
    Tensor,
    Value,
    as_scalar,
    constant,
    describe,
    formula,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

# A loop over a tuple is unrolled.
Iterable = Iteration | tuple["Value", ...]
ZERO, ONE = constant(0), constant(1)


def iterate(reader: Reader, value: Value) -> Iterable:
    if isinstance(value, Iteration | tuple):
        return value
    if isinstance(value, Each) and not value.before:
        return Iteration(ZERO, value.length, lambda _: value.size)
    if not isinstance(value, Tensor) or not value.dims:
        raise Refusal(f"a loop cannot run over {describe(value)}; write range(...)")
    tensor, dim, offset = value, value.dims[0], value.storage.offset or ZERO

    def item(axis: Scalar) -> Value:
        return elements.item_of(reader, elements.pick(tensor, binary("-", axis, offset)))

    has_offset = tensor.storage.offset and dim.difference
    return Iteration(offset, dim.difference[0] if has_offset and dim.difference else dim, item)


def make_range(reader: Reader, *arguments: Value) -> Iteration:
    if not 1 <= len(arguments) <= 3:
        raise Refusal("range takes one, two or three integers")
    numbers = [reader.pinned(as_int(each), "bound") for each in arguments]
    start, stop, step = (ZERO, *numbers, ONE) if len(numbers) == 1 else (*numbers, ONE)[:3]
    if step.constant == 1:
        return Iteration(start, stop, lambda axis: axis, is_range=True)
    if step.constant == -1:
        low, high = (_plus_one(end) for end in (stop, start))
        return Iteration(low, high, lambda axis: axis, is_reversed=True, is_range=True)
    if step.constant == 0:
        raise Refusal("the step of a range cannot be 0")
    is_down = (step.constant or 0) < 0
    span = binary("-", start, stop) if is_down else binary("-", stop, start)
    size = unary("-", step) if is_down else step
    if size.is_late:
        reader.fail_if(compare("<", size, ONE), "the step of a range must be positive")
        size = extreme("max", size, ONE, INT)
    if span.constant is not None and size.constant is not None:
        count = constant(-(-span.constant // size.constant))
    else:
        text = f"{span.within(Level.PRODUCT)} ceildiv {size.within(Level.SIGN)}"
        is_static = span.is_static and size.is_static
        count = formula(text, INT, Level.PRODUCT, span, size, is_static=is_static)

    def item(axis: Scalar) -> Value:
        value = binary("+", start, binary("*", axis, step))
        return value if is_down else replace(value, least=start.least, below=stop)

    return Iteration(ZERO, count, item, is_range=True)


def _plus_one(value: Scalar) -> Scalar:
    """`value + 1`, with `(n - 1) + 1` simplified. `range(n - 1, -1, -1)` then ends at plain `n`."""
    if value.difference and value.difference[1].constant == 1:
        return value.difference[0]
    return binary("+", value, ONE)


def count_of(iteration: Iteration) -> Scalar:
    """The number of items. It is negative if the range ends before it starts."""
    return binary("-", iteration.stop, iteration.start)


def length_of(reader: Reader, value: Value) -> Scalar:
    if isinstance(value, Scalar):
        raise Refusal("len() takes a tensor, a list or a tuple, and this is one number")
    items = iterate(reader, value)
    if isinstance(items, tuple):
        return constant(len(items))
    count = count_of(items)
    if count.constant is not None:
        return constant(max(count.constant, 0))
    if count.is_at_least(0) or isinstance(value, Tensor) and value.storage.kind != "list":
        return count
    return replace(extreme("max", count, ZERO, INT), at_most=count)


def from_zero(iteration: Iteration) -> Iteration:
    """The same items, for an axis that counts up from 0."""
    if iteration.start.constant == 0 and not iteration.is_reversed:
        return iteration

    def item(axis: Scalar) -> Value:
        if iteration.is_reversed:
            value = binary("-", binary("-", iteration.stop, ONE), axis)
        else:
            value = binary("+", iteration.start, axis)
        return iteration.item(position_in(iteration, value))

    return Iteration(ZERO, count_of(iteration), item)


def reverse(reader: Reader, value: Value) -> Value:
    items = iterate(reader, value)
    if isinstance(items, tuple):
        return items[::-1]
    return replace(items, is_reversed=not items.is_reversed, is_range=False)


def enumerate_items(reader: Reader, value: Value, start: Value = ZERO) -> Value:
    items, first = iterate(reader, value), reader.pinned(as_int(start), "start")
    if isinstance(items, tuple):
        return tuple((binary("+", first, constant(n)), item) for n, item in enumerate(items))
    counted = from_zero(items)
    return replace(counted, item=lambda x: (binary("+", x, first), counted.item(x)), is_range=False)


def zip_items(reader: Reader, *values: Value, strict: Value = ZERO) -> Value:
    parts = [iterate(reader, value) for value in values]
    tuples = [part for part in parts if isinstance(part, tuple)]
    counted = [from_zero(part) for part in parts if isinstance(part, Iteration)]
    if tuples and counted:
        raise Refusal("zip cannot mix tuples with tensors or ranges; loop over range(len(...))")
    counts = {str(len(x)) for x in tuples} or {x.stop.text for x in counted}
    if len(counts) > 1 and as_scalar(strict).constant != 0:
        raise Refusal("with 'strict', all that zip takes must have the same size")
    if not counted:
        return tuple(zip(*tuples, strict=False))
    stop = counted[0].stop
    for other in counted[1:]:
        stop = stop if other.stop.text == stop.text else extreme("min", stop, other.stop, INT)
    return Iteration(ZERO, stop, lambda i: tuple(x.item(position_in(x, i)) for x in counted))


def _table_of(value: Value) -> tuple[str, tuple[int, ...], set[type]] | None:
    """For numbers in tuples of one shape: their text, that shape and their Python types."""
    if isinstance(value, Scalar) and type(value.constant) in (int, float):
        return value.text, (), {type(value.constant)}
    rows = [_table_of(item) for item in value] if isinstance(value, tuple) else []
    tables = [row for row in rows if row]
    if len(tables) < len(rows) or len({shape for _, shape, _ in tables}) != 1:
        return None
    text = f"[{', '.join(text for text, _, _ in tables)}]"
    return text, (len(rows), *tables[0][1]), set().union(*(types for _, _, types in tables))


def index_tuple(reader: Reader, items: tuple[Value, ...], index: Scalar) -> Value:
    if index.constant is not None:
        if not -len(items) <= index.constant < len(items):
            raise Refusal(f"this tuple has {len(items)} item(s)")
        return items[int(index.constant)]
    if table := _table_of(items):
        text, shape, types = table
        name = reader.fresh("table")
        reader.emit(f"{name} = {text}")
        storage = Storage(
            name, FLOAT if float in types else INT, tuple(map(constant, shape)), "table"
        )
        return elements.item_of(reader, elements.pick(Tensor(storage), index))
    if not items or not all(isinstance(item, Scalar) for item in items):
        raise Refusal("only a tuple of numbers can be indexed by a variable")
    index = reader.shared(as_int(index), "index")
    if not index.is_inside(constant(len(items))):
        escapes = connect(
            "or", compare("<", index, ZERO), compare(">=", index, constant(len(items)))
        )
        reader.fail_if(escapes, "an index into a tuple is out of range")
    items = tuple(reader.shared(as_scalar(item)) for item in items)
    result = as_scalar(items[-1])
    for number in reversed(range(len(items) - 1)):
        result = choose(compare("==", index, constant(number)), as_scalar(items[number]), result)
    return result
