"""Loads, stores and new tensors.

Most indices are checked by the compiler before the op runs. One that only the op can work out, such
as the middle of a binary search, is checked where it is used, and fails the call at its end.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import control, dtypes
from opsmith._python.arithmetic import binary, compare, connect
from opsmith._python.conversions import adapt, as_index, as_int, convert, join
from opsmith._python.dtypes import INT, DType, strong
from opsmith._python.errors import Refusal
from opsmith._python.values import (
    Fact,
    Iteration,
    Level,
    Position,
    Scalar,
    Storage,
    Tensor,
    Value,
    Zeros,
    as_scalar,
    constant,
    describe,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader


def pick(tensor: Tensor, index: Value) -> Tensor:
    """Applies one more subscript."""
    name, rank = tensor.storage.name[1:], len(tensor.all_dims)
    if not tensor.dims:
        raise Refusal(f"'{name}' takes {rank} subscript(s), and this has more")
    dim = tensor.dims[0]
    if isinstance(index, Position):
        if index.dim != dim.text or not index.is_complete:
            raise Refusal(f"this position does not belong to that dimension of '{name}'")
        return tensor.at(index)
    if isinstance(index, Scalar) and index.type.is_bool and not tensor.is_sequence:
        raise Refusal("NumPy takes a condition in brackets for a mask; write int(...), or an 'if'")
    scalar = as_index(index)
    if dim.pack and scalar.axis_of != dim.pack:
        pack = dim.pack[1:]
        raise Refusal(
            f"'{pack}' stands for any number of dimensions of '{name}', so its subscript must be "
            f"the variable of a loop over range({pack}) that has no 'break'"
        )
    if tensor.storage.length and not tensor.prefix:
        check_item(scalar, dim)
    return tensor.at(scalar)


def check_item(index: Scalar, length: Scalar) -> None:
    if not (index.is_axis and index.least == 0 and index.below and index.below.text == length.text):
        raise Refusal("the items of a list can only be taken all in turn, as in 'for x in xs'")


def _stored_index(tensor: Tensor, index: Scalar, dim: Scalar) -> tuple[Scalar, bool]:
    """Returns the index at which an element is stored, and whether it is known to be in range.

    The stored index differs from Python's only in a list with an `offset`.
    """
    offset = tensor.storage.offset
    if not offset:
        return index, bool(dim.pack) or index.is_inside(dim)
    if not index.difference or index.difference[1].text != offset.text:
        return binary("+", index, offset), index.is_inside(dim)
    assert dim.difference
    stored = index.difference[0]
    starts_there = stored.low is not None and stored.low.text == offset.text
    return stored, starts_there and stored.is_inside(dim.difference[0])


def _locate(reader: Reader, tensor: Tensor, checks: bool = True) -> tuple[str, bool, Scalar]:
    """Returns an element's text, whether the access needs an `else`, and a condition that holds if
    it is out of range. That condition covers only the indices that the compiler will not check."""
    storage, texts = tensor.storage, []
    needs_else, escapes = storage.is_optional, constant(False)
    for index, dim in zip(tensor.prefix, tensor.all_dims, strict=True):
        if isinstance(index, Position):
            texts.append(index.text)
            continue
        stored, is_inside = _stored_index(tensor, index, dim)
        is_unsure = index.is_late or reader.path.is_late or storage.is_optional or not dim.is_static
        if is_unsure and not is_inside and checks:
            index = reader.shared(convert(index, INT), "index")
            stored = _stored_index(tensor, index, dim)[0]
            if not index.is_at_least(0):
                escapes = connect("or", escapes, compare("<", index, constant(0)))
            escapes = connect("or", escapes, compare(">=", index, dim))
        needs_else |= index.is_late or is_unsure and not is_inside
        texts.append(stored.text)
    item = f"[{texts.pop(0)}]" if storage.length else ""
    return f"{storage.name}{item}[{', '.join(texts)}]", needs_else, escapes


def _locate_checked(reader: Reader, tensor: Tensor) -> tuple[str, bool]:
    name = tensor.storage.name
    if tensor.storage.is_optional and Fact(name) not in reader.path.facts:
        raise Refusal(f"'{name[1:]}' may be None; use it under 'if {name[1:]} is not None'")
    text, needs_else, escapes = _locate(reader, tensor)
    node = reader.place.node
    subject = ast.unparse(node) if isinstance(node, ast.Subscript) else f"'{name[1:]}'"
    reader.fail_if(escapes, f"an index is out of range in {subject}")
    return text, needs_else


def _loaded(reader: Reader, tensor: Tensor, text: str) -> Scalar:
    storage = tensor.storage
    indices = [x for x in tensor.prefix if isinstance(x, Scalar)]
    is_written = storage.kind != "input"
    note_use(storage, writes=False)
    value = Scalar(
        text,
        strong(storage.type),
        is_data=True,
        is_late=is_written or reader.path.is_late or any(x.is_late for x in indices),
        is_fleeting=storage.kind not in ("input", "table") or any(x.is_fleeting for x in indices),
    )
    if storage.kind == "table":
        return replace(value, type=storage.type, is_literal=True)
    if value.type is dtypes.BY_NAME["uint8"] and storage.type is value.type:
        return replace(value, least=0, below=constant(256))
    return convert(value, storage.type)


def load(reader: Reader, tensor: Tensor) -> Scalar:
    text, needs_else = _locate_checked(reader, tensor)
    return _loaded(reader, tensor, f"({text} else 0)" if needs_else else text)


def load_or(reader: Reader, tensor: Tensor, default: Scalar) -> Scalar:
    """`get(x, index, default)`"""
    fallback = adapt(default, tensor.storage.type)
    text = f"({_locate(reader, tensor, checks=False)[0]} else {fallback.within(Level.SIGN)})"
    value = _loaded(reader, tensor, text)
    return replace(
        value,
        is_late=value.is_late or default.is_late,
        is_fleeting=value.is_fleeting or default.is_fleeting,
    )


def item_of(reader: Reader, tensor: Tensor) -> Value:
    """The element if all subscripts are there, and else the part that they pick."""
    if not tensor.dims:
        return load(reader, tensor)
    pinned = [reader.pinned(x, "index") if isinstance(x, Scalar) else x for x in tensor.prefix]
    return replace(tensor, prefix=tuple(pinned))


def note_use(storage: Storage, writes: bool) -> None:
    """Call this for each read or write, so that a tensor from `empty` gets zeros if it needs
    them."""
    if storage.zeros:
        storage.zeros.note(writes)


def check_writable(reader: Reader, storage: Storage) -> None:
    name = storage.name[1:]
    if storage.kind == "input":
        raise Refusal(f"'{name}' is an input; to write to it, annotate it as InOut[...]")
    if storage.birth < reader.path.first_writable:
        raise Refusal(
            f"a call that writes to '{name}' must be a statement of its own, or all of an "
            "assignment's right side"
        )


def _for_element(storage: Storage, value: Scalar) -> Scalar:
    if storage.kind == "list" and join(Scalar("", storage.type), value) is not storage.type:
        raise Refusal(
            f"this list holds numbers of type {storage.type}, and cannot take one of type "
            f"{value.type}; make it with zeros({value.type}[...])"
        )
    return adapt(value, strong(storage.type))


def store(reader: Reader, tensor: Tensor, value: Value) -> None:
    """A part of a tensor takes a number for all its elements, or a tensor of its shape."""
    check_writable(reader, tensor.storage)
    if not tensor.dims:
        number = _for_element(tensor.storage, as_scalar(value))
        note_use(tensor.storage, writes=True)
        text, needs_else = _locate_checked(reader, tensor)
        reader.emit(f"{text} = {number.text}" + " else skip" * needs_else)
        return
    _for_each_element(reader, tensor, value, functools.partial(store, reader))


def _for_each_element(
    reader: Reader, tensor: Tensor, source: Value, write: Callable[[Tensor, Value], None]
) -> None:
    if not tensor.dims:
        write(tensor, source)
        return
    part = item_of(reader, tensor)
    assert isinstance(part, Tensor)
    if isinstance(source, Scalar):
        source = source if source.is_name and not source.is_fleeting else reader.named(source)
    elif not isinstance(source, Tensor) or part.is_sequence:
        raise Refusal(f"{describe(source)} cannot be assigned to several elements; write a loop")
    elif [x.text for x in source.dims] != [x.text for x in part.dims]:
        raise Refusal("the two sides must have the same sizes; copy the elements in a loop")

    def step(index: Value) -> None:
        item = item_of(reader, pick(source, index)) if isinstance(source, Tensor) else source
        _for_each_element(reader, pick(part, index), item, write)

    control.loop(reader, Iteration(constant(0), part.dims[0], lambda axis: axis), "i", (), step)


def _update_part(reader: Reader, tensor: Tensor, symbol: str, operand: Value) -> None:
    """`x[i] += y[j]` for rows, or `x[i] /= total`."""
    if isinstance(operand, Tensor) and operand.storage is tensor.storage:
        raise Refusal("both sides are parts of one tensor; loop over their elements")

    def combine(element: Tensor, item: Value) -> None:
        new = binary(symbol, load(reader, element), as_scalar(item))
        if element.storage.type.members & dtypes.INTEGERS and not new.type.is_whole:
            raise Refusal(f"NumPy cannot do '{symbol}=' to integers with a result of {new.type}")
        store(reader, element, new)

    _for_each_element(reader, tensor, operand, combine)


def update(reader: Reader, tensor: Tensor, symbol: str, operand: ast.expr) -> None:
    """`x[i] += operand`"""
    if tensor.dims:
        _update_part(reader, tensor, symbol, reader.evaluate(operand))
        return
    check_writable(reader, tensor.storage)
    text, needs_else = _locate_checked(reader, tensor)
    old = _loaded(reader, tensor, f"({text} else 0)" if needs_else else text)
    new = _for_element(tensor.storage, binary(symbol, old, as_scalar(reader.evaluate(operand))))
    start = f"{old.text} {symbol} "
    rest = f"{symbol}= {new.text.removeprefix(start)}" if new.text.startswith(start) else ""
    reader.emit(f"{text} {rest or f'= {new.text}'}" + " else skip" * needs_else)


def spell_dim(dim: Scalar) -> str:
    """A dimension as a tensor's type writes it: `%n`, `(%c, %k)` or `*%batch`."""
    if dim.factors:
        return f"({', '.join(factor.text for factor in dim.factors)})"
    return f"*{dim.pack}" if dim.pack else dim.text


def allocate(
    reader: Reader, dtype: DType, sizes: Sequence[Value], fill: Scalar | None = None
) -> Tensor:
    dims = tuple(reader.pinned(as_int(size), "size") for size in sizes)
    if any(dim.constant is not None and dim.constant < 0 for dim in dims):
        raise Refusal("a size cannot be negative")
    name = reader.fresh(reader.stem)
    stored = strong(dtype)
    line = reader.emit(f"{name} = temp {stored.spelling}[{', '.join(map(spell_dim, dims))}]")
    axes = ", ".join(reader.fresh_axis(f"i{number}") for number in range(len(dims)))
    text = f"{name}[{axes}] = {adapt(fill or constant(0), stored).text}"
    zeros = Zeros(reader.emit(text if fill else ""), text)
    return Tensor(
        Storage(name, dtype, dims, "temp", len(reader.names), declaration=line, zeros=zeros)
    )


def is_given(tensor: Tensor) -> Scalar:
    """`x is not None`. The dialect has no such test, so this loads one element with two different
    `else` values. Only a tensor that was left out gives both back."""
    name, zeros = tensor.storage.name, ", ".join("0" * len(tensor.dims))
    text = f"({name}[{zeros}] else 0) != 0 or ({name}[{zeros}] else 1) != 1"
    return Scalar(text, dtypes.BOOL, Level.OR, facts_if=(Fact(name),))
