"""`op.explain`, `op.bench` and `opsmith.bench`. The JIT does the work, as for the command line."""

import json
import numbers
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from opsmith import _native
from opsmith._errors import ArgumentTypeError, ArgumentValueError
from opsmith._library import COMPILER, Library, Origin
from opsmith._native import Op


class Explanation(str):
    """A text that a prompt or a notebook shows as it is, without quotes."""

    __module__ = "opsmith"

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, repr=False)
class Timing:
    """The time of one call, beside the least that this machine needs for its bytes and flops."""

    __module__ = "opsmith"

    seconds: float
    median_seconds: float
    bytes_read: float
    bytes_written: float
    flops: float
    memory_seconds: float
    arithmetic_seconds: float
    size: float  # in a sweep, and else 0
    text: str = field(compare=False)

    @property
    def speed(self) -> float:
        """The slower of the two limits, over the call's time. A call at its limit has 1."""
        return max(self.memory_seconds, self.arithmetic_seconds) / self.seconds

    def __repr__(self) -> str:
        return self.text.rstrip()


@dataclass(frozen=True, repr=False)
class Sweep:
    """A `Timing` for each size. It prints as a table, and a notebook shows its plot."""

    __module__ = "opsmith"

    name: str
    timings: tuple[Timing, ...]

    def _chart(self, title: str | None) -> str:
        return _native.chart(COMPILER, json.dumps([*map(asdict, self.timings)]), "size", title)

    def __iter__(self) -> Iterator[Timing]:
        return iter(self.timings)

    def __repr__(self) -> str:
        return self._chart(None).rstrip()

    def _repr_svg_(self) -> str:
        return self._chart(self.name)


@cache
def _standard_ops() -> Library:
    return Origin([]).compile()


def _with_source(op: Op) -> Op:
    """The same op in a JIT that knows the lines which its author wrote."""
    if definition := getattr(op, "_definition", None):
        definition.check_compilable()
    origin = op._origin
    if origin.sources == []:
        return _standard_ops()[op.__name__]
    return origin.compile(with_lines=True)[op.__name__] if origin.lines else op


def explain(op: Op, /, *arguments: Any, **keywords: Any) -> Explanation:
    """Tells what really runs in this call, and which fast paths it misses.

    It runs the call several times. Tensors that the op updates in place end as they began.
    """
    text = _native.inspect(COMPILER, _with_source(op), False, arguments, keywords)
    return Explanation(text.rstrip())


def bench_call(op: Op, /, *arguments: Any, **keywords: Any) -> Timing:
    """Times this call, without Python's part of it and the allocation of its results."""
    return _time(_with_source(op), arguments, keywords)


def _time(op: Op, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Timing:
    return Timing(**json.loads(_native.inspect(COMPILER, op, True, arguments, keywords)))


def bench(
    op: Op,
    arguments: Callable[[Any], Any],
    sizes: Iterable[float],
    *,
    plot: str | os.PathLike[str] | None = None,
) -> Sweep:
    """Times the op at each size. `plot` names an SVG file to draw the times in.

    `arguments` takes a size, and returns the call's arguments: a tuple, a dict, or just one.
    """
    if not isinstance(op, Op) or not callable(arguments):
        raise ArgumentTypeError(
            "opsmith.bench takes an op, a function from a size to its arguments, and the sizes; "
            "to time one call, write op.bench(*arguments)"
        )
    if plot is not None and Path(plot).suffix != ".svg":
        raise ArgumentValueError(f"'plot' must name a file that ends in .svg, got {str(plot)!r}")
    timings: list[Timing] = []
    timed = _with_source(op)
    for size in sizes:
        if not isinstance(size, numbers.Real):
            raise ArgumentTypeError(f"each size must be one number, got {size!r}")
        made = arguments(size)
        if isinstance(made, dict):
            timing = _time(timed, (), made)
        else:
            timing = _time(timed, made if isinstance(made, tuple) else (made,), {})
        timings.append(replace(timing, size=float(size)))
    sweep = Sweep(op.__name__, tuple(timings))
    if plot is not None:
        Path(plot).write_text(sweep._repr_svg_())
    return sweep
