"""Makes the forms of docs/reference/any-rank.md, which treat the dimensions of a pack apart."""

from model import Access, Axis, Map, Size, Tensor, expr, has_role, is_derived, is_op
from scope import Builder, combiners_of

MOST_VIEWS = 4


class PackMaker(Builder):
    def widths(self, c, pack):
        """One of the two `index<%pack>` parameters of an input's pack."""
        if pack not in self.widths_of:
            names = [f"{stem}_{pack.name}" for stem in ("shift", "width")]
            self.widths_of[pack] = [Size(name, "widths", pack=pack) for name in names]
        return c.pick("widths", self.widths_of[pack])

    def derived_pack(self, c, pack):
        """A `let *%pack` whose sizes are computed from those of `pack`."""
        wider = expr("+", pack, self.widths(c, pack))
        formulas = [wider, expr("+", wider, 1), expr("*", pack, 2), expr("ceildiv", wider, 2)]
        formula = expr("max", c.pick("formula", formulas), 0)
        return Size(self.name("wide"), "pack", formula, pack)

    def index_into_pack(self, c, axis, dim):
        """Returns an index along each dimension of `dim`, and whether it stays in range."""
        step, last = self.sizes.step(c), expr("-", dim, 1)
        by = c.pick("by", [self.widths(c, dim.pack or dim)] * 3 + [1, self.sizes.offsets[0]])
        shifted = expr(c.pick("sign", ["-", "+"]), axis, by)
        outside = [
            shifted,
            expr("+", by, expr("*", axis, step)),
            expr("floordiv", shifted, step),
            expr("abs", shifted),
            expr("-", last, shifted),
        ]
        inside = [expr("mod", shifted, dim), expr("min", expr("max", shifted, 0), last)]
        index = c.pick("index", [shifted, *outside, *inside, *inside])
        return index, index in inside

    def load_across_pack(self, c, scope, axis, dtype, depth):
        pack = axis.extent.pack or axis.extent
        kind = c.weigh("source", input=4, temp=depth > 0, derived=depth > 0)
        dim = self.derived_pack(c["pack"], pack) if kind == "derived" else pack
        index, is_inside = self.index_into_pack(c, axis, dim)
        axes = c.shuffled("order", scope.axes) if c.chance("is shuffled", 0.3) else scope.axes
        dims = [dim if each is axis else each.extent for each in axes]
        tensor = Tensor(self.name("x"), dtype, dims, "input" if kind == "input" else "temp")
        if kind != "input":
            self.write(c["made"], tensor, depth - 1)
        guarded = c.chance("is guarded", 0.3 if is_inside else 0.95)
        access = Access(tensor, [index if each is axis else each for each in axes], guarded)
        return self.line(scope, "load", dtype, access, self.constant(c["else"], dtype))

    def write_across_pack(self, c, around, part, depth):
        """A map whose loads are shifted, strided or wrapped along each dimension of a pack."""
        tensor = part.tensor
        axes, subscripts = self.axes_over(tensor.dims)
        packs = [axis for axis in axes if axis.is_over_pack]
        axis = c.pick("axis", [each for each in packs if is_derived(each.extent)] or packs)
        scope = around.inner(axes)
        value = self.load_across_pack(c["left"], scope, axis, tensor.dtype, depth)
        if c.chance("has two loads", 0.35):
            other = self.load_across_pack(c["right"], scope, axis, tensor.dtype, 0)
            value = self.join(c, scope, value, other)
        around.lines.append(Map(axes, scope.lines, [value], [Access(tensor, subscripts)]))

    def can_write_across_pack(self, scope, part):
        tensor = part.tensor
        is_outermost = not (part.nesting or scope.axes or scope.pending or scope.is_masked)
        is_plain = not tensor.is_list and not any(is_op(dim, "sum") for dim in tensor.dims)
        return is_outermost and is_plain and any(has_role(dim, "pack") for dim in tensor.dims)

    def has_room_for_view(self):
        return len(self.views) < MOST_VIEWS

    def can_reduce_listed(self, scope):
        """The tensor of an `axes` must be the first that has either of its packs."""
        is_first = not any(each.form == "axes" for each in self.views)
        has_pack = any(axis.is_over_pack for axis in scope.axes)
        return is_first and has_pack and self.has_room_for_view()

    def make_listed(self, c, scope, dtype, depth):
        """A reduction over the dimensions that the caller lists."""
        kept = c.pick("kept", [axis for axis in scope.axes if axis.is_over_pack])
        axis = Axis(self.name("r"), Size("listed", "pack"))
        tensor = Tensor(self.name("x"), dtype, [kept.extent, axis.extent], "input", form="axes")
        self.views.append(tensor)
        inner = scope.inner([axis])
        term = self.line(inner, "load", dtype, Access(tensor, [kept, axis]), 0)
        # The dimensions may merge into one, unless the op uses their position.
        if c.chance("uses the position", 0.2):
            term = self.join(c, inner, term, self.line(inner, "from_index", dtype, axis))
        return self.reduce(scope, inner, [term], [c.pick("combiner", combiners_of(dtype))])[0]
