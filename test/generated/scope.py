"""What the makers of an op share: the place where they add nodes, and the names that they give."""

import itertools
from dataclasses import dataclass, field, replace
from math import inf, nan

from dtypes import BOOL, DTYPES
from make_index import Sizes
from model import Line, Op, is_late

THEMES = ["scalars", "scalars", "conditions", "reductions", "scans", "loops", "ranges", "nesting"]


@dataclass
class Scope:
    """The block to which a maker adds nodes, and what those nodes may use."""

    axes: list = field(default_factory=list)  # those that values here may use
    lines: list = field(default_factory=list)
    values: list = field(default_factory=list)
    # For each tensor that is being written, the subscripts that a load must keep to, by the number
    # of their dimension. None means that it cannot be read.
    writing: dict = field(default_factory=dict)
    # the tensors in `writing` that may have values by now
    started: list = field(default_factory=list)
    clear: dict = field(default_factory=dict)  # for a parallel axis, an index that it never takes
    # Pairs of a dimension and an index that a condition keeps inside it.
    protected: list = field(default_factory=list)
    pending: list = field(default_factory=list)  # values and temps that the next write must use
    sliced: list = field(default_factory=list)  # the axes around a callee
    item: object = None  # the axis over the lists
    statements: object = None  # the nearest scope that can hold a private temp
    scanned: list = field(default_factory=list)  # directly in a map, the axis of its scans
    is_reversed: bool = False  # their direction
    is_masked: bool = False  # under a condition
    is_late: bool = False  # under a late one

    def inner(self, axes=(), **changes):
        fresh = {"axes": [*self.axes, *axes], "lines": [], "values": self.values[:], "scanned": []}
        return replace(self, **fresh | changes)

    def under(self, condition, protected=()):
        is_now_late = self.is_late or is_late(condition)
        return self.inner(is_masked=True, is_late=is_now_late, protected=list(protected))

    def owning(self, axes, tensor, subscripts):
        """The scope of independent iterations, each of which owns those subscripts."""
        owned = (self.writing.get(tensor) or {}) | subscripts
        return self.inner(axes, writing=self.writing | {tensor: owned})

    def over(self, extent):
        return [axis for axis in self.axes if axis.extent == extent]

    def plain_axes(self):
        return [axis for axis in self.axes if not axis.is_over_pack]


def combiners_of(dtype):
    return ["add", "add", "add", "mul"] + ["max", "min"] * (dtype.kind != "c")


class Builder:
    def __init__(self, c, is_smooth):
        # Whether the op is for a check of its gradient. Elementary functions are then not rounded,
        # since rounding would make their slopes 0.
        self.is_smooth = is_smooth
        self.op, self.numbers, self.readable = Op(), itertools.count(), []
        self.sizes = Sizes(c.pick("packs", [0, 0, 0, 1, 1, 2]))
        self.dtype = self.any_dtype(c, usual=DTYPES["f32"], share=0.7)
        self.op.style = c.weigh("style", explicit=3, formulas=4, mixed=2)
        # It scales the odds of loops, conditions, ranges that vary and the rarer scalar ops. Most
        # passes of the vectorizer apply only to nests without them, so many ops have none.
        self.rich = int(c.chance("is rich", 0.6))
        # Constructs meet one another more often if each op has much of a few.
        self.favourites = [c["favourite"].pick(i, THEMES) for i in range(2 * self.rich)]
        self.has_formulas = self.op.style != "explicit"
        self.widths_of, self.views = {}, []

    def odds(self, theme):
        return self.rich * (5 if theme in self.favourites else 1)

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"

    def has_values(self, scope, tensor):
        return tensor in self.readable or tensor in scope.started

    def any_dtype(self, c, usual, share=0.4):
        return c.pick("dtype", list(DTYPES.values())) if c.chance("differs", share) else usual

    def any_integer(self, c):
        return c.pick("dtype", [each for each in DTYPES.values() if each.kind in "iu"])

    def line(self, scope, op, dtype, *args):
        late = is_late(args) or (scope.is_late and op == "load")
        scope.lines.append(Line(self.name("v"), op, dtype, args, late))
        scope.values += scope.lines[-1:] * bool(dtype)
        return scope.lines[-1]

    def results(self, dtypes, late=True):
        return [Line(self.name("v"), "result", dtype, (), late) for dtype in dtypes]

    def cast(self, scope, value, dtype):
        return value if value.dtype == dtype else self.line(scope, "cast", dtype, value)

    def from_index(self, scope, dtype, index):
        return self.line(scope, "from_index", dtype, self.line(scope, "eval", None, index))

    def constant(self, c, dtype, is_finite=False):
        minus_one = dtype.limits[1] if dtype.kind == "u" else -1
        numbers = [0, 1, 2, minus_one, 0, 3] + [100] * (dtype.kind in "iu")
        numbers += [0.5, 0.25] * (dtype.kind == "f")
        if not is_finite:
            numbers += [-inf, inf] * (dtype.kind != "c") + [nan] * (dtype.kind == "f")
        return c.pick("constant", [False, True] if dtype == BOOL else numbers)
