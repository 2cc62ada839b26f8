"""Makes an op's sizes, and index expressions over them."""

from model import Size, expr, has_role


class Sizes:
    def __init__(self, pack_count):
        self.extents = [Size(name, "extent") for name in "mnk"]
        self.offsets = [Size(name, "offset") for name in "pq"]
        self.steps = [Size(name, "step") for name in "sd"]
        self.packs = [Size(name, "pack") for name in ("outer", "inner")][:pack_count]
        self.length, self.each = Size("length", "length"), Size("size", "each")
        self.lets = []

    def extent(self, c):
        kind = c.weigh("kind", named=8, constant=1.5, let=0.7)
        named = c.pick("name", self.extents)
        if kind == "named":
            return named
        if kind == "constant":
            return c.pick("constant", [2, 3, 4, 1, 5, 8, 16, 17, 0])
        moved = expr("+", named, self.offset(c["offset"]))
        formula = c.pick(
            "formula",
            [
                expr("max", moved, 0),
                expr("+", expr("floordiv", moved, self.step(c["step"])), 1),
                expr("ceildiv", named, self.step(c["step"])),
                expr("min", *self.extents[:2]),
                expr("+", *self.extents[1:]),
            ],
        )
        self.lets.append(Size(f"e{len(self.lets)}", "let", formula))
        return self.lets[-1]

    def offset(self, c):
        return c.pick("offset", [1, -1, *self.offsets * 3, 2, -3, 2**31, -(2**32)])

    def step(self, c):
        return c.pick("step", [2, 3, 4, *self.steps * 2, 7])

    def linear(self, c, axes):
        """A linear index, such as `i * s - j + p`. Each axis occurs once, which makes the
        compiler's range check of it exact."""
        total = None
        for number, axis in enumerate(axes[: 1 + c.chance("has two", 0.35)]):
            step, scale = self.step(c[number]), c[number].weigh("scale", one=5, step=2, back=1)
            term = expr("*", axis, step) if scale == "step" else axis
            if scale == "back":
                term = expr("-", 0 if has_role(axis.extent, "each") else axis.extent, term)
            total = term if total is None else expr("+", total, term)
        if total is None:
            return c.pick("constant", [0, 1, self.offsets[0]])
        return total if c.chance("is bare", 0.2) else expr("+", total, self.offset(c))

    def index(self, c, axes, extent):
        """Returns an index, and the probability with which its access should get an `else`."""
        axes = [axis for axis in axes if not axis.is_over_pack]
        linear = self.linear(c, axes)
        kind = c.weigh(
            "kind", linear=10, reversed=2, divided=1.5, wrapped=1.5, clamped=1, reflected=0.7, odd=1
        )
        last = expr("-", extent, 1)
        if kind == "reversed" and axes:
            return expr("-", last, axes[0]), 0.2 if axes[0].extent == extent else 0.95
        if kind == "divided":
            return expr(c.pick("how", ["floordiv", "ceildiv"]), linear, self.step(c["by"])), 0.95
        if kind == "wrapped":
            return expr("mod", linear, extent), 0.2
        if kind == "clamped":
            return expr("min", expr("max", linear, 0), last), 0.2
        if kind == "reflected":
            return expr("abs", linear), 0.95
        if kind == "odd" and axes:
            return expr(c.pick("how", ["*", "+"]), expr("mod", linear, 3), axes[-1]), 1
        return linear, 0.95

    def condition(self, c, axes, depth=2):
        kind = c.weigh("kind", compare=5, both=depth, either=depth / 2, opposite=depth / 2)
        if kind == "compare":
            left, right = (
                self.index(c[side], c.shuffled(side + " axes", axes), self.extents[0])[0]
                for side in ("this", "that")
            )
            right = c.pick("bound", [right, right, *self.extents[:2], self.offsets[0]])
            return expr(c.pick("relation", ["<", "<=", "==", ">", ">="]), left, right)
        left = self.condition(c["left"], axes, depth - 1)
        if kind == "opposite":
            return expr("not", left)
        right = self.condition(c["right"], axes, depth - 1)
        return expr("and" if kind == "both" else "or", left, right)
