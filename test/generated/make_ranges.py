"""Makes axes: over whole dimensions, from starts, and with ends that vary."""

from model import Access, Axis, Tensor, expr, has_role, is_op
from scope import Builder


def is_plain(dim):
    return isinstance(dim, int) or has_role(dim, "extent", "let")


class RangeMaker(Builder):
    def axes_over(self, dims):
        """Axes over all of those dimensions, and the subscripts that they make."""

        def index(dim):
            if is_op(dim, "sum"):
                return expr("factors", index(self.sizes.length), index(self.sizes.each))
            if is_op(dim, "factors"):
                return expr("factors", *map(index, dim.args))
            axes.append(Axis(self.name("i"), dim))
            return axes[-1]

        axes = []
        return axes, [index(dim) for dim in dims]

    def ranges(self, c, scope, may_depend=False, counts=(1, 1, 1, 2, 2, 3), taken=()):
        """The axes of a reduction, a loop or a scatter. None runs over a pack that already has an
        axis, in the scope or in `taken`."""
        busy = [axis.extent for axis in [*scope.axes, *scope.sliced, *taken]]
        special = [pack for pack in self.sizes.packs if pack not in busy]
        special += [self.sizes.each] * bool(scope.over(self.sizes.each))
        extents = [self.sizes.extent(c[i]) for i in range(c.pick("count", counts))]
        if special and c.chance("is special", 0.4):
            extents[c.below("where", len(extents))] = c.pick("special", special)
        axes = []
        for number, extent in enumerate(extents):
            earlier = axes * (may_depend and self.has_formulas)
            axes.append(self.axis(c[number], scope, extent, earlier=earlier))
        return axes

    def axis(self, c, scope, extent, share=0.35, earlier=()):
        """`earlier` are axes of the same list, on which its range may depend."""
        axis = Axis(self.name("r"), extent)
        share *= 2 if "ranges" in self.favourites else 0.8
        if not (self.rich and is_plain(extent) and c.chance("is a part", share)):
            return axis
        outer = [each for each in [*scope.axes, *earlier] if not each.is_over_pack]
        kind = c.weigh(
            "range",
            fixed=3,
            triangle=4 * bool(outer),
            window=1.2,
            segment=2.5,
            clamped=1.2 * (not earlier),
        )
        other = c.pick("outer", outer[::-1]) if outer else None
        getattr(self, f"range_{kind}")(c, scope, axis, other)
        return axis

    def range_fixed(self, c, scope, axis, other):
        offset = self.sizes.offsets[0]
        axis.start = c.pick("start", [1, 0, 2, expr("max", offset, 0)])
        ends = [expr("-", axis.extent, 1), expr("min", axis.extent, expr("+", offset, 3))]
        axis.end = c.pick("end", [None] * bool(axis.start) * 2 + ends)

    def range_triangle(self, c, scope, axis, other):
        bound = c.pick("bound", [expr("+", other, 1), other, expr("+", other, 1)])
        is_inside = other.extent == axis.extent and not other.may_leave
        if c.chance("is upper", 0.5):
            axis.start, axis.may_leave = bound, other.may_leave
        else:
            axis.end = bound if is_inside else expr("min", bound, axis.extent)

    def range_window(self, c, scope, axis, other):
        middle = self.sizes.offsets[1] if other is None else other
        axis.start, axis.end = expr("-", middle, c.pick("before", [1, 2])), expr("+", middle, 1)
        axis.may_leave = not c.chance("is clamped", 0.5)
        if not axis.may_leave:
            axis.start, axis.end = expr("max", axis.start, 0), expr("min", axis.end, axis.extent)

    def range_segment(self, c, scope, axis, other):
        """A range between two loaded offsets, as in a CSR matrix. Some calls have bad offsets."""
        is_row = other in scope.axes and is_plain(other.extent)
        dim, first = (expr("+", other.extent, 1), other) if is_row else (2, 0)
        offsets = Tensor(self.name("x"), self.any_integer(c), [dim], "input", cuts=axis.extent)
        guarded = is_row and (other.may_leave or other.is_late)

        def offset(index):
            load = self.line(scope, "load", offsets.dtype, Access(offsets, [index], guarded), 0)
            return self.line(scope, "to_index", None, load)

        axis.start = 0 if c.chance("starts at 0", 0.2) else offset(first)
        axis.end = offset(expr("+", first, 1) if is_row else 1)

    def range_clamped(self, c, scope, axis, other):
        """One end is any integer, which may be late."""
        value = self.value(c["left"], scope, self.any_integer(c), 0)
        index = self.line(scope, "to_index", None, value)
        if c.chance("is the start", 0.4):
            axis.start = expr("max", index, 0)
        else:
            axis.end = expr("min", index, axis.extent)
