"""Makes values: it picks each one's kind, and makes those that are scalar ops."""

from dtypes import BOOL, DTYPES, I64
from model import Scalar, expr
from scope import Builder, combiners_of

# By the kind of a dtype. The common ops are in `join` and `make_unary`.
BITWISE, DIVISIONS = ["and", "or", "xor"], ["floordiv", "mod", "fmod"]
ROUNDINGS = ["floor", "ceil", "round", "trunc", "sign"]
RARE_BINARY = {"b": BITWISE, "c": ["add"], "f": [*DIVISIONS, "copysign"]}
RARE_BINARY |= dict.fromkeys("iu", [*BITWISE, *DIVISIONS, "shl", "shr", "pow"])
RARE_UNARY = {"b": ["not"], "c": ["neg"], "f": ROUNDINGS}
RARE_UNARY |= dict.fromkeys("iu", ["not", "popcount", "clz"] * 2 + ROUNDINGS)
ELEMENTARY = """exp exp2 expm1 log log2 log10 log1p rsqrt sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh erf erfc atan2 pow""".split()


class ValueMaker(Builder):
    def value(self, c, scope, dtype, depth):
        deeper, is_ordered, has_room = min(depth, 2), dtype.kind != "c", len(scope.axes) < 6
        scalars, conditions, reductions, scans, loops = (
            deeper * self.odds(theme)
            for theme in ("scalars", "conditions", "reductions", "scans", "loops")
        )
        kind = c.weigh(
            "kind",
            load=4,
            constant=0.3,
            scalar=0.3,
            index=0.4,
            earlier=bool(scope.values),
            binary=2 * deeper,
            unary=0.4 * deeper,
            cast=0.5 * deeper,
            select=0.6 * deeper,
            reduction=0.8 * deeper * has_room,
            contraction=0.25 * deeper * has_room * (len(scope.axes) >= 2),
            best=0.12 * deeper * has_room * is_ordered,
            scaled=0.3 * deeper * (dtype != BOOL),
            position=0.8 * self.rich * (len(scope.plain_axes()) < len(scope.axes)),
            listed=0.7 * deeper * has_room * self.can_reduce_listed(scope),
            table=0.3 * self.rich * self.has_formulas * (dtype != BOOL),
            rare=1.3 * scalars,
            bitcast=0.12 * scalars * (dtype.kind in "iuf"),
            elementary=0.35 * scalars * (dtype.kind == "f"),
            conditional=0.7 * conditions,
            lookup=0.15 * reductions,
            place=0.3 * reductions * has_room,
            count=0.25 * reductions * has_room,
            loop=0.4 * loops * has_room,
            scan=3 * scans * bool(scope.scanned),
        )
        return getattr(self, f"make_{kind}")(c, scope, dtype, depth - 1)

    def make_constant(self, c, scope, dtype, depth):
        return self.line(scope, "constant", dtype, self.constant(c, dtype))

    def make_scalar(self, c, scope, dtype, depth):
        return Scalar(self.name("a"), dtype)

    def make_index(self, c, scope, dtype, depth):
        index, _ = self.sizes.index(c, c.shuffled("axes", scope.axes), self.sizes.extents[0])
        return self.from_index(scope, dtype, index)

    def make_position(self, c, scope, dtype, depth):
        """The row-major position of an element in a pack, as a value."""
        axis = c.pick("axis", [axis for axis in scope.axes if axis.is_over_pack])
        if not c.chance("is an index", 0.4):
            return self.line(scope, "from_index", dtype, axis)
        index = self.line(scope, "to_index", None, self.line(scope, "from_index", I64, axis))
        return self.from_index(scope, dtype, expr(c.pick("op", ["+", "mod"]), index, 3))

    def make_earlier(self, c, scope, dtype, depth):
        return self.cast(scope, c.pick("which", scope.values[::-1]), dtype)

    def make_binary(self, c, scope, dtype, depth):
        left = self.value(c["left"], scope, dtype, depth)
        return self.join(c, scope, left, self.value(c["right"], scope, dtype, depth))

    def join(self, c, scope, left, right):
        kind = left.dtype.kind
        ops = combiners_of(left.dtype) + ["mul"] + ["sub"] * (kind != "b") + ["div"] * (kind == "f")
        return self.line(scope, c.pick("op", ops), left.dtype, left, right)

    def make_scaled(self, c, scope, dtype, depth):
        """A value that meets a formula of numbers and indices alone, as in `%x * (%i / 2 + 1)`."""
        left = self.value(c["left"], scope, dtype, depth)
        right = self.make_index(c["index"], scope, dtype, 0)
        if dtype.kind == "f":
            right = self.line(scope, "div", dtype, right, self.line(scope, "constant", dtype, 2))
        if c.chance("has a number", 0.6):
            right = self.join(c["number"], scope, self.make_constant(c, scope, dtype, 0), right)
        return self.join(c, scope, left, right)

    def make_unary(self, c, scope, dtype, depth):
        ops = {"b": [], "c": ["neg"], "f": ["neg", "abs", "sqrt"]}.get(dtype.kind, ["neg", "abs"])
        operand = self.value(c["left"], scope, dtype, depth)
        if c.chance("is a square", 0.2):
            return self.line(scope, "mul", dtype, operand, operand)
        return self.line(scope, c.pick("op", [*ops, "conj"]), dtype, operand)

    def make_rare(self, c, scope, dtype, depth):
        if dtype.kind in "fc" and c.chance("is of integers", 0.3):
            return self.cast(scope, self.make_rare(c, scope, self.any_integer(c), depth), dtype)
        left = self.value(c["left"], scope, dtype, depth)
        if not c.chance("is binary", 0.6):
            return self.line(scope, c.pick("op", RARE_UNARY[dtype.kind]), dtype, left)
        op = c.pick("op", RARE_BINARY[dtype.kind])
        # A constant count, exponent or divisor has code of its own.
        make = self.make_constant if c.chance("by a constant", 0.25) else self.value
        return self.line(scope, op, dtype, left, make(c["right"], scope, dtype, depth))

    def make_elementary(self, c, scope, dtype, depth):
        """A function such as `exp`, rounded to a whole number so that its error seldom shows. A
        check of gradients leaves the rounding out."""
        op = c.pick("op", ELEMENTARY)
        sides = ["left", "right"][: 1 + (op in ("atan2", "pow"))]
        self.line(scope, op, dtype, *[self.value(c[side], scope, dtype, depth) for side in sides])
        if self.is_smooth:
            return scope.values[-1]
        return self.line(scope, "round", dtype, scope.values.pop())

    def make_cast(self, c, scope, dtype, depth):
        other = self.any_dtype(c, self.dtype, share=0.8)
        return self.cast(scope, self.value(c["left"], scope, other, depth), dtype)

    def make_bitcast(self, c, scope, dtype, depth):
        alike = [each for each in DTYPES.values() if each.stored.itemsize == dtype.stored.itemsize]
        other = c.pick("dtype", [each for each in alike if each.kind in "iuf" and each != dtype])
        return self.line(scope, "bitcast", dtype, self.value(c["left"], scope, other, depth))

    def compare(self, c, scope, left):
        relations = ["eq", "ne"] + ["lt", "le", "gt", "ge"] * (left.dtype.kind != "c")
        right = self.value(c["if"], scope, left.dtype, 0)
        return self.line(scope, "compare " + c.pick("is", relations), BOOL, left, right)

    def make_select(self, c, scope, dtype, depth):
        left, right = (self.value(c[side], scope, dtype, depth) for side in ("left", "right"))
        kind = c.weigh("on", test=3, compare=2, value=1)
        if kind == "test":
            condition = self.line(scope, "test", BOOL, self.sizes.condition(c["if"], scope.axes))
        elif kind == "value":
            condition = self.value(c["if"], scope, BOOL, depth)
        else:
            condition = self.compare(c, scope, left)
        return self.line(scope, "select", dtype, condition, left, right)

    def usual_value(self, c, scope, dtype, depth):
        """What a statement writes: often a contraction, with or without more after it."""
        pending, scope.pending[:] = scope.pending[:], []
        if len(scope.axes) < 2 or depth < 1 or not c.chance("contracts", 0.25):
            value = self.value(c["value"], scope, dtype, depth)
        else:
            value = self.make_contraction(c["value"], scope, dtype, depth)
            if c.chance("has an epilogue", 0.4):
                value = self.join(c, scope, value, self.value(c["more"], scope, dtype, 1))
        for number, each in enumerate(pending):
            here = c["pending"][number]
            if hasattr(each, "dims"):
                each = self.load(here, scope, self.index_old(here, scope, each))
            value = self.join(here, scope, value, self.cast(scope, each, dtype))
        return value
