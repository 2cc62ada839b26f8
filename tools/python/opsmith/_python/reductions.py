"""Reductions, such as `sum(x[i] for i in range(n))`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import control, targets, variables
from opsmith._python.arithmetic import binary, choose, compare, connect, extreme
from opsmith._python.comprehensions import (
    Comprehension,
    Formula,
    entering,
    items_of,
    make_list,
    try_formula,
    visit,
)
from opsmith._python.conversions import convert, join, promote, truth
from opsmith._python.dtypes import BOOL, COMPLEX, INT, DType, strong
from opsmith._python.errors import Refusal
from opsmith._python.frames import count_assignments
from opsmith._python.values import (
    Level,
    Missing,
    Scalar,
    Tensor,
    Unset,
    Value,
    as_scalar,
    constant,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

_SEEN = "seen "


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

    visit(reader, node.generators, [name], body)
    return _current(reader, name)


def _reduction(function: str, found: Formula, term: Scalar) -> Scalar:
    """The formula `function(term for ...)`. If the terms are Python integers, it is an index."""
    term = convert(term, term.type)
    text = f"{function}({term.within(Level.OR)} {found.clauses})"
    return Scalar(text, term.type, is_late=True, is_fleeting=True)


def total(reader: Reader, source: Value, start: Value, symbol: str) -> Scalar:
    """A sum or a product. A product of floats becomes a loop, so that it keeps Python's order."""
    with entering(reader, source) as node:
        found = try_formula(reader, node)
        dtype = found and promote(promote(as_scalar(start).type, INT), found.term.type)
        if not found or not dtype or symbol == "*" and not dtype.is_whole:
            return _fold(reader, node, start, lambda old, term: binary(symbol, old, term))
    result = _reduction("sum" if symbol == "+" else "prod", found, convert(found.term, dtype))
    is_identity = as_scalar(start).constant == int(symbol == "*")
    return result if is_identity else binary(symbol, as_scalar(start), result)


def quantify(reader: Reader, source: Value, function: str) -> Scalar:
    """`any` or `all`."""
    word = "or" if function == "any" else "and"
    with entering(reader, source) as node:
        if found := try_formula(reader, node):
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
    """Assigns a generator's first term to `name`, as the start of a `min` or a `max`.

    Returns False if only running the generator can find that term, as with an `if` clause.
    """
    clauses = node.generators
    bound = count_assignments(clause.target for clause in clauses)
    used = (x for clause in clauses[1:] for x in ast.walk(clause.iter) if isinstance(x, ast.Name))
    if any(clause.ifs for clause in clauses) or any(x.id in bound for x in used):
        return False
    firsts: list[Callable[[], Value]] = []
    has_terms = constant(True)
    for clause in clauses:
        items = items_of(reader, clause)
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
    with entering(reader, source) as node:
        names = dict(reader.names)
        if (found := try_formula(reader, node)) and found.term.type.is_whole:
            return _reduction(function, found, found.term)
        reader.names, frame = names, reader.frame
        is_seen = _starts_with_first(reader, node, name, empty)
        frame.names.setdefault(name, empty)
        frame.names[_SEEN] = constant(is_seen)
        carried = [name] if is_seen else [name, _SEEN]

        def body() -> None:
            term = reader.shared(as_scalar(reader.evaluate(node.elt)), "term")
            if not isinstance(frame.names[name], Unset):
                improved = better(reader, function, _current(reader, name), term)
                term = choose(_current(reader, _SEEN), improved, term)
            updates = {name: term, _SEEN: constant(True)}
            variables.assign(reader, [(each, updates[each]) for each in carried])

        visit(reader, node.generators, carried, body)
        return _current(reader, name)


def numpy_extreme(reader: Reader, source: Value, function: str) -> Scalar:
    """`amin` or `amax`, in which any NaN wins."""
    with entering(reader, source) as node:
        if found := try_formula(reader, node):
            return _reduction(function, found, found.term)
        name = reader.stem + " "
        reader.frame.names[name] = Unset("inf" if function == "min" else "-inf")

        def body() -> None:
            term = as_scalar(reader.evaluate(node.elt))
            term = convert(term, term.type)
            if not isinstance(reader.frame.names[name], Unset):
                term = extreme(function, _current(reader, name), term, term.type)
            variables.assign(reader, [(name, term)])

        visit(reader, node.generators, [name], body)
        return _current(reader, name)


def _search(reader: Reader, node: Comprehension, function: str) -> Scalar:
    """`argmin` or `argmax` as a loop. The first NaN wins, as in NumPy."""
    if node.generators[0].ifs or len(node.generators) > 1:
        raise Refusal(f"{function} takes one 'for', and no 'if'")
    best, place, count = names = ["best ", reader.stem + " ", "count "]
    variables.assign(reader, [(place, constant(-1)), (count, constant(0))])
    reader.frame.names[best] = Unset("0")

    def body() -> None:
        term = reader.shared(as_scalar(reader.evaluate(node.elt)), "term")
        here, term = _current(reader, count), convert(term, term.type)
        found = here
        if not isinstance(reader.frame.names[best], Unset):
            old = _current(reader, best)
            holds = compare("<=" if function == "argmin" else ">=", old, term)
            stays = connect("or", holds, compare("!=", old, old))
            stays = reader.shared(connect("and", compare(">", here, constant(0)), stays))
            term, found = choose(stays, old, term), choose(stays, _current(reader, place), here)
        variables.assign(
            reader, [(best, term), (place, found), (count, binary("+", here, constant(1)))]
        )

    visit(reader, node.generators, names, body)
    return _current(reader, place)


def find_place(reader: Reader, source: Value, function: str) -> Scalar:
    """`argmin` or `argmax`."""
    with entering(reader, source) as node:
        found = try_formula(reader, node)
        if not found or found.iterations[0].is_reversed or found.iterations[0].stop.pack:
            items = items_of(reader, node.generators[0])
            if isinstance(items, tuple) or items.stop.pack or not items.stop.is_static:
                return _search(reader, node, function)
            return find_place(reader, make_list(reader, node), function)
    if found.is_filtered or len(found.iterations) > 1:
        raise Refusal(f"{function} takes one 'for', and no 'if'")
    place, start = (
        replace(_reduction(function, found, found.term), type=INT),
        found.iterations[0].start,
    )
    if start.constant == 0:
        return place
    return extreme("max", binary("-", place, start), constant(-1), INT)


def running_sums(reader: Reader, source: Value, /) -> Tensor:
    """`cumsum`, which is the dialect's scan."""
    with entering(reader, source) as node:
        terms = make_list(reader, node)
    is_plain = isinstance(terms, Tensor) and terms.dims[0].is_static and not terms.storage.length
    if (
        not isinstance(terms, Tensor)
        or not is_plain
        or terms.storage.offset
        or reader.path.is_conditional
    ):
        raise Refusal("cumsum() takes a range of sizes, outside any 'if'; keep a total in a loop")
    if terms.storage.type.is_bool:
        raise Refusal("cumsum() takes numbers; convert each condition with int(...)")
    name, axis, storage = reader.fresh(reader.stem), reader.fresh_axis("i"), terms.storage
    reader.emit(
        f"{name}[{axis} < {terms.dims[0].text}] = scan({storage.name}[{axis}] along {axis})"
    )
    return Tensor(replace(storage, name=name))


def _as_tuple(value: Value) -> list[Scalar]:
    return [as_scalar(item) for item in (value if isinstance(value, tuple) else [value])]


def by_function(reader: Reader, combine: Value, terms: Value, identity: Value) -> Value:
    """`reduce`, in the dialect's explicit form, whose blocks may hold statements."""
    starts, count = _as_tuple(identity), reader.failure_count
    if any(start.constant is None or start.type is COMPLEX for start in starts):
        raise Refusal("the identity of reduce() must be a real number, or a tuple of those")

    def shaped(items: list[Scalar]) -> Value:
        return tuple(items) if isinstance(identity, tuple) else items[0]

    def give(value: Value, types: list[DType]) -> None:
        if len(items := _as_tuple(value)) != len(starts):
            raise Refusal(f"the identity has {len(starts)} number(s), and this {len(items)}")
        typed = next((x.type for x in items if not x.type.is_weak), None)
        types[:] = types or [typed if typed and x.is_literal else strong(x.type) for x in items]
        texts = (convert(item, dtype).text for item, dtype in zip(items, types, strict=True))
        reader.emit(f"yield {', '.join(texts)}")

    types: list[DType] = []
    with entering(reader, terms) as node:
        clause = node.generators[0]
        items = items_of(reader, clause)
        if clause.ifs or len(node.generators) > 1 or isinstance(items, tuple):
            raise Refusal("reduce() takes one 'for' over a range or a tensor, and no 'if'")
        axis, text = control.make_axis(reader, items, targets.stem_of(clause.target))

        def read_term() -> None:
            targets.bind_item(reader, clause.target, items.item(axis))
            give(reader.evaluate(node.elt), types)

        with reader.over(axis):
            _, body = reader.capture(read_term)
    first, second, results = (
        [Scalar(reader.fresh(stem), dtype, is_late=True) for dtype in types]
        for stem in ("first", "second", reader.stem)
    )
    _, combiner = reader.capture(
        lambda: give(reader.call(combine, [shaped(first), shaped(second)]), types)
    )
    if reader.failure_count > count:
        raise Refusal("reduce() cannot have an index or an assertion that is checked as it runs")
    names = [", ".join(x.text for x in part) for part in (results, starts, first, second)]
    spelled = ", ".join(dtype.spelling for dtype in types)
    line = reader.emit(
        f"{names[0]} = reduce from {names[1]} over ({text}) : {spelled}", body, combiner
    )
    line.joint = f"combine ({names[2]}), ({names[3]})"
    return shaped(results)
