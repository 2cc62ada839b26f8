"""Generator expressions and list comprehensions.

`sum(x[i] for i in range(n))` becomes one formula of the dialect. If the term needs statements, as a
helper's body may, it becomes a loop instead, which the compiler recognizes as a reduction.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from opsmith._python import control, elements, sequences, targets
from opsmith._python.conversions import convert
from opsmith._python.dtypes import strong
from opsmith._python.errors import Refusal
from opsmith._python.text import Line
from opsmith._python.values import (
    Closure,
    Items,
    Iteration,
    Level,
    Scalar,
    Storage,
    Tensor,
    Value,
    as_scalar,
    constant,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

Comprehension = ast.GeneratorExp | ast.ListComp


@contextlib.contextmanager
def entering(reader: Reader, source: Value) -> Iterator[ast.GeneratorExp]:
    """Enters the frame of a generator. Any other source counts as `x for x in source`."""
    if isinstance(source, Closure) and isinstance(source.node, ast.GeneratorExp):
        node, frame = source.node, source.frame.nested()
    else:
        clause = ast.comprehension(ast.Name("i", ast.Store()), ast.Name("items "), [], 0)
        node = ast.GeneratorExp(ast.Name("i"), [clause])
        ast.fix_missing_locations(ast.copy_location(node, reader.place.node))
        frame = reader.frame.nested()
        frame.names["items "] = source
    with reader.inside(frame):
        yield node


def items_of(reader: Reader, clause: ast.comprehension) -> sequences.Iterable:
    if clause.is_async:
        raise Refusal("an op cannot be asynchronous")
    return sequences.iterate(reader, reader.evaluate(clause.iter))


def _condition(reader: Reader, clause: ast.comprehension) -> Scalar:
    test = ast.copy_location(ast.BoolOp(ast.And(), clause.ifs), clause.ifs[0])
    return reader.test(test)


@dataclass
class Formula:
    term: Scalar
    clauses: str  # `for ... if ...`
    iterations: list[Iteration]
    is_filtered: bool = False


def _read_formula(reader: Reader, node: Comprehension) -> Formula | None:
    ranges, iterations, condition = [], [], constant(True)
    with contextlib.ExitStack() as paths:
        for clause in node.generators:
            items = items_of(reader, clause)
            if isinstance(items, tuple) or clause.ifs and clause is not node.generators[-1]:
                return None
            axis, text = control.make_axis(reader, items, targets.stem_of(clause.target))
            paths.enter_context(reader.over(axis))
            targets.bind_item(reader, clause.target, items.item(axis), is_inline=True)
            ranges.append(text)
            iterations.append(items)
            if clause.ifs:
                condition = _condition(reader, clause)
                paths.enter_context(reader.under(condition, True))
        term = as_scalar(reader.evaluate(node.elt))
    is_filtered = condition.constant is not True
    text = f"for {', '.join(ranges)}" + f" if {condition.within(Level.OR)}" * is_filtered
    return Formula(term, text, iterations, is_filtered)


def try_formula(reader: Reader, node: Comprehension) -> Formula | None:
    """Reads a generator as one formula. Returns None, and emits nothing, if it needs statements."""
    names = dict(reader.names)
    with reader.inside(reader.frame.nested()):
        found, lines = reader.capture(lambda: _read_formula(reader, node))
    if found and not lines:
        return found
    reader.names = names
    return None


def visit(
    reader: Reader, clauses: list[ast.comprehension], carried: list[str], body: control.Block
) -> None:
    """Runs `body` for each item, in loops."""
    if not clauses:
        body()
        return
    clause, items = clauses[0], items_of(reader, clauses[0])

    def step(item: Value) -> None:
        targets.bind_item(reader, clause.target, item)
        condition = _condition(reader, clause) if clause.ifs else constant(True)
        control.branch(reader, condition, lambda: visit(reader, clauses[1:], carried, body), tuple)

    if isinstance(items, tuple):
        for item in items:
            step(item)
    else:
        control.loop(reader, items, targets.stem_of(clause.target), carried, step)


def make_list(reader: Reader, node: Comprehension) -> Value:
    """A list of numbers is a temp, and one of tensors can only be a result."""
    clause, stem = node.generators[0], reader.stem
    if clause.ifs or len(node.generators) > 1:
        raise Refusal("a list's length must be that of one range, with no 'if' and no second 'for'")
    with reader.inside(reader.frame.nested()):
        items = items_of(reader, clause)
        if not isinstance(items, tuple):
            return _fill_list(reader, node, items, stem)
        values = []
        for item in items:
            targets.bind_item(reader, clause.target, item, is_inline=True)
            value = reader.evaluate(node.elt)
            values.append(reader.named(value, stem) if isinstance(value, Scalar) else value)
        return Items(values)


def _fill_list(reader: Reader, node: Comprehension, items: Iteration, stem: str) -> Tensor:
    # A list over `range(first, i + 1)` stores item `j` at index `j`, and not at `j - first`. The
    # compiler can then tile the sums over it.
    has_offset = items.start.constant is None and items.start.is_at_least(0)
    items = items if has_offset and not items.is_reversed else sequences.from_zero(items)
    name, target = reader.fresh(stem), node.generators[0].target
    axis, text = control.make_axis(reader, items, targets.stem_of(target))

    def read_term() -> Value:
        targets.bind_item(reader, target, items.item(axis), is_inline=True)
        return reader.evaluate(node.elt)

    with reader.over(axis):
        term, lines = reader.capture(read_term)
    if isinstance(term, Tensor):
        return _list_of_tensors(reader, name, items, term, lines)
    dtype = as_scalar(term).type
    value = convert(as_scalar(term), strong(dtype))
    if lines or axis.is_late:
        reader.emit(f"{name} = temp {value.type.spelling}[{_extent(items.stop)}]")
        lines.append(
            Line(f"{name}[{axis.text}] = {value.text}" + " else skip" * axis.is_late, reader.place)
        )
        reader.emit(f"loop ({text})", lines)
    else:
        reader.emit(f"{name}[{text}] = {value.text}")
    offset = items.start if items.start.constant is None else None
    dims = (sequences.count_of(items),)
    return Tensor(Storage(name, dtype, dims, "list", len(reader.names), offset=offset))


def _extent(stop: Scalar) -> str:
    """The size of the temp for a list. It is clamped, since a negative size would refuse the
    call."""
    is_natural = stop.is_at_least(0) or not stop.is_static
    return elements.spell_dim(stop) if is_natural else f"max({stop.text}, 0)"


def _list_of_tensors(
    reader: Reader, name: str, items: Iteration, item: Tensor, lines: list[Line]
) -> Tensor:
    storage = item.storage
    if (
        [x for x in lines if x.text] != [storage.declaration]
        or item.prefix
        or not items.stop.is_name
    ):
        raise Refusal(
            "a list holds numbers, or the results [empty_like(x) for x in xs]. For more "
            "dimensions, make a tensor, as in zeros(T[m, n])"
        )
    if not reader.path.is_outermost:
        raise Refusal(
            "a list of new tensors can only be a result; make it outside any 'if' or loop"
        )
    line = reader.emit(f"{name} = list")
    return Tensor(replace(storage, name=name, length=items.stop, declaration=line, zeros=None))
