"""The evaluator's iterations, and the indices that they compute.

All independent iterations are evaluated at once: each open axis has a dimension of the arrays, and
each iteration is a *lane*. A condition, or a range that varies, makes some lanes inactive.
"""

from contextlib import contextmanager

import numpy as np
from indices import DIVISIONS, RANK, Refusal, Unknown, compute, lifted, size_of, wrapped
from model import Expr, Line, has_role, is_late, names_in

# A range from bad data may be huge. Only so many of its values past its extent are tried.
MOST_OVERRUN = 8


class Lanes:
    def __init__(self, sizes):
        self.sizes, self.open, self.item = sizes, [], 0
        numbers = [size for size in sizes if size.role not in ("each", "widths")]
        self.env = {size: lifted(size_of(size, sizes)) for size in numbers}
        # `active` has the lanes that run. `checked` has those whose indices the compiler checks,
        # which are more, since it assumes that a late condition holds.
        self.active = self.checked = lifted(1) > 0
        self.may_be_refused = self.is_cut_short = False

    def require(self, holds, reason, lanes=None):
        """Raises a Refusal if the condition fails in an active lane. If it fails only in `lanes`,
        by default the checked ones, the call is allowed to be refused but need not be."""
        if np.any(~holds & self.active):
            raise Refusal(reason)
        self.may_be_refused |= bool(np.any(~holds & (self.checked if lanes is None else lanes)))

    def index(self, node):
        if isinstance(node, int):
            return lifted(node)
        if not isinstance(node, Expr):
            return self.env[node]
        operands = list(map(self.index, node.args))
        if node.op in DIVISIONS:
            self.require(is_positive := operands[1] > 0, "a divisor is not positive", lanes=True)
            operands[1] = np.where(is_positive, operands[1], 1)
        value = compute(node.op, *operands)
        is_loaded = value.dtype == object and any(isinstance(n, Line) for n in names_in(node))
        return wrapped(value) if is_loaded else value

    def extent(self, dim):
        if has_role(dim, "each"):
            return self.sizes[dim][self.item]
        return size_of(dim, self.sizes)

    def grid(self):
        return [count for _, count in self.open] + [1] * (RANK - len(self.open))

    @contextmanager
    def restored(self):
        """Restores the open axes and the active lanes at the end of a block."""
        active, checked, depth = self.active, self.checked, len(self.open)
        yield
        self.active, self.checked = active, checked
        del self.open[depth:]

    def narrow(self, holds, is_late):
        self.active = self.active & holds
        self.checked = self.checked if is_late else self.checked & holds

    def span(self, axis):
        """Returns an axis's start and its count in each lane, and how many steps cover them all."""
        extent = self.extent(axis.extent)
        if axis.is_whole:
            return lifted(0), lifted(extent), extent
        start = self.index(axis.start)
        count = compute("-", lifted(extent) if axis.end is None else self.index(axis.end), start)
        longest = int(np.where(self.checked, count, 0).max())
        self.is_cut_short |= longest > extent + MOST_OVERRUN
        # A step with no active lane still finds what the checks might refuse.
        return start, count, max(min(longest, extent + MOST_OVERRUN), 1)

    def is_empty(self, axes):
        return any(axis.is_whole and not self.extent(axis.extent) for axis in axes)

    def enter(self, axis, start, count, steps):
        self.env[axis] = compute("+", start, steps)
        if not axis.is_whole:
            self.narrow(compute("<", steps, count) & compute(">=", steps, lifted(0)), axis.is_late)

    def within(self, axes, body):
        """Returns `body()` with the axes open, or None if a whole one has no iterations."""
        if self.is_empty(axes):
            return None
        with self.restored():
            for axis in axes:
                start, count, most = self.span(axis)
                shape = [most if i == len(self.open) else 1 for i in range(RANK)]
                self.enter(axis, start, count, np.arange(most).reshape(shape))
                self.open.append((axis, most))
            return body()

    def in_order(self, axes, is_reversed, body):
        if not axes or self.is_empty(axes):
            return None if axes else body()
        start, count, most = self.span(axes[0])
        for step in range(most):
            with self.restored():
                steps = compute("-", count, lifted(step + 1)) if is_reversed else lifted(step)
                self.enter(axes[0], start, count, steps)
                self.in_order(axes[1:], is_reversed, body)

    def sure(self, value):
        """The data of a value that decides where the op reads or writes."""
        if np.any(value.unsure & self.active):
            raise Unknown("an index or a condition is unsure")
        return value.data

    @contextmanager
    def under(self, node, holds=True):
        """The lanes in which that condition has the value `holds`."""
        with self.restored():
            data, unsure = self.env[node]
            self.narrow((data == holds) & ~unsure, is_late(node) or bool(np.any(unsure)))
            yield
