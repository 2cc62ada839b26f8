"""Emits branches and loops. Blocks are passed as callbacks, so comprehensions can use these too.

Every loop is emitted as a sequential `loop`. The compiler finds those that can run in parallel.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import variables
from opsmith._python.arithmetic import binary, compare, connect, negate
from opsmith._python.dtypes import INT
from opsmith._python.errors import Refusal
from opsmith._python.text import Line
from opsmith._python.values import (
    Iteration,
    Level,
    Missing,
    Scalar,
    Unset,
    Value,
    as_scalar,
    constant,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

Block = Callable[[], object]


def branch(reader: Reader, condition: Scalar, then: Block, otherwise: Block) -> None:
    """Emits an `if`. A variable that either side assigns gets one type and one name after it."""
    if condition.constant is not None:
        (then if condition.constant else otherwise)()
        return
    frame = reader.frame
    before, had_raised = frame.names, frame.has_raised
    ends: list[tuple[dict[str, Value], bool]] = []
    blocks: list[list[Line]] = []
    for holds, block in ((True, then), (False, otherwise)):
        frame.names, frame.has_raised = dict(before), False
        with reader.under(condition, holds):
            blocks.append(reader.capture(block)[1])
        ends.append((frame.names, frame.has_raised))
    frame.names = dict(before)
    frame.has_raised = had_raised or all(has_raised for _, has_raised in ends)

    pending: list[variables.Assignments] = [[], []]
    for name in dict.fromkeys(name for names, _ in ends for name in names):
        missing = Missing(
            f"'{name}' is set in only one branch of the 'if' at line {reader.place.node.lineno}; "
            "give it a value before that 'if'"
        )
        values = [names.get(name, Unset() if has_raised else missing) for names, has_raised in ends]
        if values[0] is values[1] is before.get(name):
            continue
        late = {"is_late": True} if condition.is_late or reader.path.is_late else {}
        joined = variables.spell(reader, name, variables.outline(name, *values), **late)
        frame.names[name] = joined
        for value, assignments in zip(values, pending, strict=True):
            assignments += variables.settle(value, joined)
    for lines, assignments in zip(blocks, pending, strict=True):
        lines += reader.capture(lambda: variables.flush(reader, assignments))[1]  # noqa: B023
    if blocks[0]:
        reader.emit(f"if {condition.within(Level.OR)}", *blocks)
    elif blocks[1]:
        reader.emit(f"if {negate(condition).text}", blocks[1])


def _carry(reader: Reader, assigned: Collection[str], emit: Callable[[Block], None]) -> None:
    """Emits a loop, and gives the variables in `assigned` the names that carry them through it.

    In `total = 0` followed by `total += x[i]`, the body changes the type of `total` from `int` to
    `T`. So the body is read again until the types and bounds of the variables stop changing.

    `emit` writes the loop, and calls its argument at the end of the loop's block.
    """
    frame = reader.frame
    before, had_raised = frame.names, frame.has_raised
    shapes = {x: variables.outline(x, before[x], before[x]) for x in assigned if x in before}
    while True:
        names = dict(reader.names)
        carried = {
            name: variables.spell(reader, name, shape, is_late=True)
            for name, shape in shapes.items()
        }
        found: dict[str, Value] = {}

        def finish(carried: dict[str, Value] = carried, found: dict[str, Value] = found) -> None:
            found.update({x: variables.outline(x, carried[x], frame.names[x]) for x in carried})
            found.update({x: variables.widen(carried[x], found[x]) for x in found})
            if all(variables.kinds_of(found[x]) == variables.kinds_of(carried[x]) for x in found):
                pending = [y for x in carried for y in variables.settle(frame.names[x], carried[x])]
                variables.flush(reader, pending)
                found.clear()
            frame.names = before | carried

        frame.names = before | carried
        _, lines = reader.capture(lambda: emit(finish))
        if not found:
            break
        shapes, reader.names = found, names
    variables.flush(reader, [y for x in carried for y in variables.settle(before[x], carried[x])])
    reader.lines += lines
    frame.has_raised = had_raised
    for name in {*assigned} - carried.keys():
        frame.names[name] = Missing(
            f"'{name}' is set only in the loop at line {reader.place.node.lineno}, which may not "
            "run; give it a value before that loop"
        )


def position_in(iteration: Iteration, value: Scalar) -> Scalar:
    """The value, marked as known to lie in the iteration's range."""
    start, stop = iteration.start, iteration.stop
    is_late = value.is_late or start.is_late or stop.is_late
    return replace(value, is_late=is_late, least=start.least, low=start, below=stop)


def make_axis(reader: Reader, iteration: Iteration, stem: str) -> tuple[Scalar, str]:
    """Returns the axis, and its range as the dialect writes it."""
    name, start, stop = (
        reader.fresh_axis(stem if iteration.is_range or iteration.is_reversed else "i"),
        iteration.start,
        iteration.stop,
    )
    pack = stop.pack if start.constant == 0 else None
    if pack and iteration.is_reversed:
        raise Refusal("a loop over a pack cannot run backwards")
    axis = Scalar(name, INT, is_axis=True, axis_of=pack, counts_pack=bool(pack))
    low = "" if start.constant == 0 else f"{start.within(Level.BIT_OR)} <= "
    return position_in(iteration, axis), f"{low}{name} < {stop.within(Level.BIT_OR)}"


def loop(
    reader: Reader,
    iteration: Iteration,
    stem: str,
    assigned: Collection[str],
    body: Callable[[Value], object],
) -> None:
    def emit(finish: Block) -> None:
        axis, text = make_axis(reader, iteration, stem)
        with reader.over(axis):
            _, lines = reader.capture(lambda: (body(iteration.item(axis)), finish()))
        if lines:
            reader.emit(f"loop {'reversed ' * iteration.is_reversed}({text})", lines)

    _carry(reader, assigned, emit)


def repeat(
    reader: Reader,
    assigned: Collection[str],
    test: Callable[[], Scalar],
    body: Block,
    is_bounded: bool = False,
) -> None:
    """Emits a `while`. Unless `is_bounded`, it also stops once a check in it has failed, because a
    failed check goes on with dummy values that might never end the loop."""

    def emit(finish: Block) -> None:
        outer, count = reader.path.failure, reader.failure_count
        failure = outer if is_bounded else reader.fresh("failure")
        declaration = reader.emit("")
        with reader.along(failure=failure):
            condition, steps = reader.capture(test)
            again = reader.fresh("again") if steps else None

            def run() -> None:
                with reader.along(facts=reader.path.facts + condition.facts_if):
                    body()
                finish()
                if again:
                    reader.emit(f"{again} = {test().text}")

            reader.lines += steps
            if again:
                reader.emit(f"{again} = {condition.text}")
            with reader.along(is_in_loop=True, is_late=True):
                _, lines = reader.capture(run)
        text = again or condition.within(Level.AND)
        may_fail = not is_bounded and reader.failure_count > count
        reader.emit(f"while {text}" + f" and {failure} == 0" * may_fail, lines)
        if may_fail:
            declaration.text = f"{failure} = i32(0)"
            reader.emit(f"{outer} = max({outer}, {failure})")

    _carry(reader, assigned, emit)


def loop_until(
    reader: Reader,
    iteration: Iteration,
    flag: str,
    assigned: Collection[str],
    body: Callable[[Value], object],
) -> None:
    """A `for` that may be left early is a `while` with a counter."""
    start, stop, is_reversed = iteration.start, iteration.stop, iteration.is_reversed
    counter = flag.replace("go", "position")
    variables.assign(reader, [(counter, binary("-", stop, constant(1)) if is_reversed else start)])

    def read(name: str) -> Scalar:
        return as_scalar(reader.frame.names[name])

    def test() -> Scalar:
        position = read(counter)
        is_left = compare(">=", position, start) if is_reversed else compare("<", position, stop)
        return connect("and", read(flag), is_left)

    def step() -> None:
        position = read(counter)
        body(iteration.item(position_in(iteration, position)))
        following = binary("-" if is_reversed else "+", position, constant(1))
        variables.assign(reader, [(counter, following)])

    repeat(reader, [*assigned, counter], test, step, is_bounded=True)
