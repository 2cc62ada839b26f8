"""Reductions such as `sum(x[i] for i in range(n))`, and list comprehensions.

Each is one formula of the dialect if its term is one. If the term needs statements, as a helper's
body does, it is written as loops, which the compiler turns into the same reduction.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from opsmith._python import control, elements, sequences, targets, variables
from opsmith._python.arithmetic import binary, choose, compare, connect, extreme
from opsmith._python.conversions import convert, join, promote, truth
from opsmith._python.dtypes import BOOL, INT, STRONG
from opsmith._python.errors import Refusal
from opsmith._python.frames import count_assignments
from opsmith._python.text import Line
from opsmith._python.values import (
    Closure,
    Iteration,
    Level,
    Missing,
    Scalar,
    Storage,
    Tensor,
    Unset,
    Value,
    as_scalar,
    constant,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

Comprehension = ast.GeneratorExp | ast.ListComp
_SEEN = "seen "


@contextlib.contextmanager
def _entering(reader: Reader, source: Value) -> Iterator[ast.GeneratorExp]:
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


def _items_of(reader: Reader, clause: ast.comprehension) -> sequences.Iterable:
    if clause.is_async:
        raise Refusal("an op cannot be asynchronous")
    return sequences.iterate(reader, reader.evaluate(clause.iter))


def _condition(reader: Reader, clause: ast.comprehension) -> Scalar:
    test = ast.copy_location(ast.BoolOp(ast.And(), clause.ifs), clause.ifs[0])
    return reader.test(test)


@dataclass
class _Formula:
    term: Scalar
    clauses: str  # `for ... if ...`
    iterations: list[Iteration]
    is_filtered: bool = False


def _read_formula(reader: Reader, node: Comprehension) -> _Formula | None:
    ranges, iterations, condition = [], [], constant(True)
    with contextlib.ExitStack() as paths:
        for clause in node.generators:
            items = _items_of(reader, clause)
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
    return _Formula(term, text, iterations, is_filtered)


def _try_formula(reader: Reader, node: Comprehension) -> _Formula | None:
    names = dict(reader.names)
    with reader.inside(reader.frame.nested()):
        found, lines = reader.capture(lambda: _read_formula(reader, node))
    if found and not lines:
        return found
    reader.names = names
    return None


def _visit(
    reader: Reader, clauses: list[ast.comprehension], carried: list[str], body: control.Block
) -> None:
    """Runs `body` for each item, in loops."""
    if not clauses:
        body()
        return
    clause, items = clauses[0], _items_of(reader, clauses[0])

    def step(item: Value) -> None:
        targets.bind_item(reader, clause.target, item)
        condition = _condition(reader, clause) if clause.ifs else constant(True)
        control.branch(reader, condition, lambda: _visit(reader, clauses[1:], carried, body), tuple)

    if isinstance(items, tuple):
        for item in items:
            step(item)
    else:
        control.loop(reader, items, targets.stem_of(clause.target), carried, step)


def _current(reader: Reader, name: str) -> Scalar:
    value = reader.frame.names[name]
    if isinstance(value, Missing):
        raise Refusal(value.reason)
    if isinstance(value, Unset):
        raise Refusal("this sequence is empty")
    return as_scalar(value)


def _fold(
    reader: Reader, node: Comprehension, start: Value, step: Callable[[Scalar, Scalar], Scalar]
) -> Scalar:
    name = reader.stem + " "
    variables.assign(reader, [(name, start)])

    def body() -> None:
        term = as_scalar(reader.evaluate(node.elt))
        variables.assign(reader, [(name, step(_current(reader, name), term))])

    _visit(reader, node.generators, [name], body)
    return _current(reader, name)


def _reduction(function: str, found: _Formula, term: Scalar) -> Scalar:
    """The dialect reduces a Python integer as an index."""
    term = convert(term, term.type)
    text = f"{function}({term.within(Level.OR)} {found.clauses})"
    return Scalar(text, term.type, is_late=True, is_fleeting=True)


def total(reader: Reader, source: Value, start: Value, symbol: str) -> Scalar:
    """A sum or a product. Only the sum of floats may be regrouped."""
    with _entering(reader, source) as node:
        found = _try_formula(reader, node)
        dtype = found and promote(promote(as_scalar(start).type, INT), found.term.type)
        if not found or not dtype or symbol == "*" and not dtype.is_whole:
            return _fold(reader, node, start, lambda old, term: binary(symbol, old, term))
    result = _reduction("sum" if symbol == "+" else "prod", found, convert(found.term, dtype))
    is_identity = as_scalar(start).constant == int(symbol == "*")
    return result if is_identity else binary(symbol, as_scalar(start), result)


def quantify(reader: Reader, source: Value, function: str) -> Scalar:
    """`any` or `all`."""
    word = "or" if function == "any" else "and"
    with _entering(reader, source) as node:
        if found := _try_formula(reader, node):
            return convert(_reduction(function, found, truth(found.term)), BOOL)
        start = constant(function == "all")
        return convert(_fold(reader, node, start, lambda a, b: connect(word, a, truth(b))), BOOL)


def better(reader: Reader, function: str, first: Scalar, second: Scalar) -> Scalar:
    """Python's `min` or `max`. It keeps the first unless the second compares better, so a NaN wins
    only if it comes first."""
    if first.constant is not None and second.constant is not None:
        return constant({"min": min, "max": max}[function](first.constant, second.constant))
    if (dtype := join(first, second)).is_whole:
        return extreme(function, first, second, dtype)
    first, second = reader.shared(first), reader.shared(second)
    return choose(compare("<" if function == "min" else ">", second, first), second, first)


def _starts_with_first(reader: Reader, node: Comprehension, name: str, empty: Unset) -> bool:
    """Assigns the first term, if it is known where that is."""
    clauses = node.generators
    bound = count_assignments(clause.target for clause in clauses)
    used = (x for clause in clauses[1:] for x in ast.walk(clause.iter) if isinstance(x, ast.Name))
    if any(clause.ifs for clause in clauses) or any(x.id in bound for x in used):
        return False
    firsts: list[Callable[[], Value]] = []
    has_terms = constant(True)
    for clause in clauses:
        items = _items_of(reader, clause)
        if isinstance(items, tuple) or items.stop.pack:
            return False
        start, stop = items.start, items.stop
        first = binary("-", stop, constant(1)) if items.is_reversed else start
        firsts.append(lambda x=items, at=first: x.item(control.position_in(x, at)))  # type: ignore[misc]
        if start.constant is None or not stop.is_at_least(start.constant + 1):
            has_terms = connect("and", has_terms, compare("<", start, stop))

    def take() -> None:
        with reader.inside(reader.frame.nested()):
            for clause, item in zip(clauses, firsts, strict=True):
                targets.bind_item(reader, clause.target, item(), is_inline=True)
            term = as_scalar(reader.evaluate(node.elt))
        variables.assign(reader, [(name, term)])

    reader.frame.names[name] = empty
    control.branch(reader, has_terms, take, tuple)
    return True


def python_extreme(reader: Reader, source: Value, function: str) -> Scalar:
    """`min` or `max` of a sequence."""
    name, empty = reader.stem + " ", Unset("inf" if function == "min" else "-inf")
    with _entering(reader, source) as node:
        names = dict(reader.names)
        if (found := _try_formula(reader, node)) and found.term.type.is_whole:
            return _reduction(function, found, found.term)
        reader.names, frame = names, reader.frame
        is_seen = _starts_with_first(reader, node, name, empty)
        frame.names.setdefault(name, empty)
        frame.names[_SEEN] = constant(is_seen)

        def body() -> None:
            term = reader.shared(as_scalar(reader.evaluate(node.elt)), "term")
            if not isinstance(frame.names[name], Unset):
                improved = better(reader, function, _current(reader, name), term)
                term = choose(_current(reader, _SEEN), improved, term)
            variables.assign(reader, [(name, term), (_SEEN, constant(True))][: 2 - is_seen])

        _visit(reader, node.generators, [name, _SEEN][: 2 - is_seen], body)
        return _current(reader, name)


def numpy_extreme(reader: Reader, source: Value, function: str) -> Scalar:
    """`amin` or `amax`, in which any NaN wins."""

    with _entering(reader, source) as node:
        if found := _try_formula(reader, node):
            return _reduction(function, found, found.term)
        name = reader.stem + " "
        reader.frame.names[name] = Unset("inf" if function == "min" else "-inf")

        def body() -> None:
            term = as_scalar(reader.evaluate(node.elt))
            term = convert(term, term.type)
            if not isinstance(reader.frame.names[name], Unset):
                term = extreme(function, _current(reader, name), term, term.type)
            variables.assign(reader, [(name, term)])

        _visit(reader, node.generators, [name], body)
        return _current(reader, name)


def find_place(reader: Reader, source: Value, function: str) -> Scalar:
    """`argmin` or `argmax`."""
    with _entering(reader, source) as node:
        found = _try_formula(reader, node)
        if not found or found.iterations[0].is_reversed or found.iterations[0].stop.pack:
            terms = make_list(reader, node)
            if isinstance(terms, tuple) or isinstance(terms, Tensor) and terms.dims[0].pack:
                raise Refusal(f"{function} takes a range or a tensor, and no tuple or pack")
            return find_place(reader, terms, function)
    if found.is_filtered or len(found.iterations) > 1:
        raise Refusal(f"{function} takes one 'for', and no 'if'")
    place, start = (
        replace(_reduction(function, found, found.term), type=INT),
        found.iterations[0].start,
    )
    if start.constant == 0:
        return place
    return extreme("max", binary("-", place, start), constant(-1), INT)


def make_list(reader: Reader, node: Comprehension) -> Value:
    """A list of numbers is a temp, and one of tensors can only be a result."""
    clause, stem = node.generators[0], reader.stem
    if clause.ifs or len(node.generators) > 1:
        raise Refusal("a list's length must be that of one range, with no 'if' and no second 'for'")
    with reader.inside(reader.frame.nested()):
        items = _items_of(reader, clause)
        if not isinstance(items, tuple):
            return _fill_list(reader, node, items, stem)
        values = []
        for item in items:
            targets.bind_item(reader, clause.target, item, is_inline=True)
            value = reader.evaluate(node.elt)
            values.append(reader.named(value, stem) if isinstance(value, Scalar) else value)
        return tuple(values)


def _fill_list(reader: Reader, node: Comprehension, items: Iteration, stem: str) -> Tensor:
    # A window such as range(first, i + 1) keeps its positions, so that its sums can be tiled.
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
    value = convert(as_scalar(term), STRONG.get(dtype, dtype))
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
    """A range that ends before 0 gives an empty list, and no refusal."""
    is_natural = stop.is_at_least(0) or not stop.is_static
    return elements.spell_dim(stop) if is_natural else f"max({stop.text}, 0)"


def _list_of_tensors(
    reader: Reader, name: str, items: Iteration, item: Tensor, lines: list[Line]
) -> Tensor:
    storage = item.storage
    if lines != [storage.declaration] or item.prefix or not items.stop.is_name:
        raise Refusal(
            "a list holds numbers, or the results [empty_like(x) for x in xs]. For more "
            "dimensions, make a tensor, as in zeros(T[m, n])"
        )
    line = reader.emit(f"{name} = list")
    return Tensor(replace(storage, name=name, length=items.stop, declaration=line))
