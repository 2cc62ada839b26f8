"""Gives Python's variables their names in the dialect.

A variable may change its type, and a name in the dialect may not. So `total` is `%total` while it
holds a `T`, and has another name for any other type. A constant or a formula of sizes is written
out at each use, and gets no name.

Where two paths meet, as after an `if`, three steps join a variable's two values. `outline` finds a
type that holds both, `spell` gives that a name, and `settle` assigns each path's value to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python.conversions import convert, join
from opsmith._python.dtypes import INT, strong
from opsmith._python.errors import Refusal
from opsmith._python.values import (
    Closure,
    Iteration,
    Missing,
    Scalar,
    Static,
    Tensor,
    Unset,
    Value,
    describe,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

# Names of the dialect, each with the formula that it is about to get.
Assignments = list[tuple[str, str]]
# A longer formula of sizes gets a name, since each assignment could double it.
MOST_INLINED_CHARACTERS = 400


def flush(reader: Reader, assignments: Assignments) -> None:
    """Emits the assignments as one statement, so that `a, b = b, a` reads before it writes."""
    if assignments := [(name, text) for name, text in assignments if name != text]:
        names, texts = zip(*assignments, strict=True)
        reader.emit(f"{', '.join(names)} = {', '.join(texts)}")


def _name_of(reader: Reader, slot: str, value: Scalar) -> str:
    return reader.name_for((reader.frame, slot, value.type), slot)


def _store(reader: Reader, slot: str, value: Value, pending: Assignments, changes: bool) -> Value:
    if isinstance(value, tuple):
        return type(value)(
            _store(reader, f"{slot}.{n}", x, pending, changes) for n, x in enumerate(value)
        )
    is_generator = isinstance(value, Closure) and describe(value) == "a generator"
    if is_generator or isinstance(value, Iteration) and not value.is_range:
        raise Refusal(
            "an iterator cannot be kept in a name; use it where it is made, or make a list"
        )
    if not isinstance(value, Scalar) or value.constant is not None or value.is_per_dimension:
        return value
    if value.is_static and len(value.text) <= MOST_INLINED_CHARACTERS:
        return value
    name = _name_of(reader, slot, value)
    pending[:] = [pair for pair in pending if pair[0] != name] + [(name, value.text)]
    return reader.renamed(value, name, is_fleeting=changes)


def assign(reader: Reader, values: Sequence[tuple[str, Value]]) -> None:
    """Assigns to several variables at once."""
    pending: Assignments = []
    frame = reader.frame
    for name, value in values:
        frame.names[name] = _store(reader, name, value, pending, frame.assignments[name] != 1)
    flush(reader, pending)


def _are_same(first: Value, second: Value) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return first.storage is second.storage and not first.prefix and not second.prefix
    if isinstance(first, Static) and isinstance(second, Static):
        return first.object is second.object
    return first is second


def _common_limit(first: Scalar, second: Scalar) -> Scalar | None:
    """A formula of sizes that neither exceeds."""
    limits = (x for x in (first, first.at_most, first.below) if x and x.is_static)
    return next((x for x in limits if x.constant is None and second.is_within(x)), None)


def outline(name: str, first: Value, second: Value) -> Value:
    """The value of a variable that may hold either of these, or `Missing` if they cannot be joined.
    Its numbers have types and bounds, but no names yet."""
    first, second = (second, second) if isinstance(first, Unset) else (first, second)
    second = first if isinstance(second, Unset) else second
    for each in (first, second):
        if isinstance(each, Missing):
            return each
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        items = type(first)(outline(name, *pair) for pair in zip(first, second, strict=True))
        return next((item for item in items if isinstance(item, Missing)), items)
    title = "the result" if " " in name else f"'{name}'"
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        if first.is_per_dimension or second.is_per_dimension:
            return Missing(f"{title} has an index for each dimension, so it can be assigned once")
        try:
            dtype = join(first, second)
        except Refusal as refusal:
            return Missing(str(refusal).replace("this is", f"{title} is", 1))
        leasts = [x.least for x in (first, second) if x.least is not None]
        return Scalar(
            "",
            dtype,
            is_literal=first.is_literal and second.is_literal,
            is_late=first.is_late or second.is_late,
            is_data=first.is_data or second.is_data,
            least=min(leasts) if len(leasts) == 2 and dtype is INT else None,
            at_most=_common_limit(first, second) if dtype is INT else None,
        )
    if _are_same(first, second):
        return first
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return Missing(
            f"{title} is one tensor on one path and another on the next. Copy the elements, or "
            "give one tensor a first dimension of 2 and choose by an index"
        )
    return Missing(f"{title} is {describe(first)} on one path and {describe(second)} on another")


def kinds_of(value: Value) -> object:
    """What must stay the same from one iteration of a loop to the next."""
    if isinstance(value, tuple):
        return tuple(map(kinds_of, value))
    if isinstance(value, Scalar):
        return value.type, value.is_literal, value.least, value.at_most and value.at_most.text
    return type(value)


def widen(old: Value, new: Value) -> Value:
    """Makes the bounds of a loop-carried variable converge. A lower bound that an iteration has
    changed becomes 0, or unknown if it may be negative."""
    if isinstance(old, tuple) and isinstance(new, tuple):
        return type(new)(map(widen, old, new))
    if isinstance(old, Scalar) and isinstance(new, Scalar) and new.least != old.least:
        return replace(new, least=0 if new.is_at_least(0) else None)
    return new


def spell(reader: Reader, slot: str, shape: Value, **facts: bool | None) -> Value:
    """Gives the numbers of an outline their names."""
    if isinstance(shape, tuple):
        return type(shape)(spell(reader, f"{slot}.{n}", x, **facts) for n, x in enumerate(shape))
    if not isinstance(shape, Scalar):
        return shape
    name = _name_of(reader, slot, shape)
    return replace(shape, text=name, is_fleeting=True, version=object(), **facts)  # type: ignore[arg-type]


def settle(value: Value, joined: Value) -> Assignments:
    """The assignments that copy one path's value to the names of the joined value."""
    if isinstance(joined, tuple):
        items = value if isinstance(value, tuple) else [value] * len(joined)
        return [pair for both in zip(items, joined, strict=True) for pair in settle(*both)]
    if not isinstance(joined, Scalar):
        return []
    if isinstance(value, Scalar):
        is_kept = joined.is_literal and (value.type is joined.type or value.constant is not None)
        if is_kept and value.type is not joined.type:
            return [(joined.text, repr(float(value.constant)))]
        return [(joined.text, value.text if is_kept else convert(value, joined.type).text)]
    assert isinstance(value, Unset)
    typed = Scalar(f"{strong(joined.type).spelling}({value.number})", joined.type)
    is_plain = value.number == "0" and (joined.is_literal or joined.type is INT)
    text = f"index({typed.text})" if joined.type is INT else typed.text
    return [(joined.text, "0" if is_plain else text)]
