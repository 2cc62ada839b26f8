"""Makes conditions that guard loads, and loops that carry values."""

from dataclasses import replace

from dtypes import BOOL, I64
from model import MOST_WHILE_STEPS, Block, If, Loop, expr, is_late
from scope import Builder


class ControlMaker(Builder):
    def branch(self, scope, condition, then, otherwise, operator=None):
        """Adds an If, and returns its results. Each branch is a scope and the values that it
        yields."""
        blocks = [Block(inner.lines, yields) for inner, yields in (then, otherwise)]
        late = is_late([condition, then[1], otherwise[1]])
        results = self.results([each.dtype for each in then[1]], late)
        scope.lines.append(If(self.name("c"), condition, *blocks, results, operator))
        scope.values += results
        return results

    def short_circuit(self, scope, operator, left, protected, make_right):
        """`left and right`, or `left or right`."""
        right, decided = scope.under(left, protected), scope.inner()
        branches = [
            (right, [make_right(right)]),
            (decided, [self.line(decided, "constant", BOOL, operator == "or")]),
        ]
        branches = branches if operator == "and" else branches[::-1]
        return self.branch(scope, left, *branches, operator)[0]

    def condition(self, c, scope, depth):
        kind = c.weigh("on", test=3, compare=3, value=0.7, special=0.4, both=1.5 * (depth > 0))
        if kind == "test":
            return self.line(scope, "test", BOOL, self.sizes.condition(c, scope.axes))
        if kind == "value":
            return self.value(c["left"], scope, BOOL, max(depth, 0))
        if kind == "both":
            operator = c.pick("operator", ["and", "or"])
            left, protected = self.guard(c["left"], scope, depth - 1, holds=operator == "and")
            right = lambda inner: self.condition(c["right"], inner, depth - 1)  # noqa: E731
            return self.short_circuit(scope, operator, left, protected, right)
        value = self.value(c["left"], scope, self.any_dtype(c, self.dtype), max(depth, 0))
        if kind == "compare":
            return self.compare(c, scope, value)
        return self.line(scope, c.pick("op", ["isnan", "isinf"]), BOOL, value)

    def guard(self, c, scope, depth, dim=None, holds=True):
        """Returns a condition, and the indices that are in range where its value is `holds`."""
        if not c.chance("protects", 0.55):
            return self.condition(c, scope, depth), []
        dim = self.sizes.extent(c["dim"]) if dim is None else dim
        if c.chance("is loaded", 0.35):
            index = self.loaded_index(c["index"], scope)
        else:
            index = self.sizes.linear(c["index"], c.shuffled("axes", scope.plain_axes()))
        # Now and then it lets one index too many pass, and the call must be refused.
        below, above = ("<=", ">") if c.chance("is flawed", 0.06) else ("<", ">=")
        if holds:
            test = expr("and", expr("<=", 0, index), expr(below, index, dim))
        else:
            test = expr("or", expr("<", index, 0), expr(above, index, dim))
        return self.line(scope, "test", BOOL, test), [(dim, index)]

    def make_conditional(self, c, scope, dtype, depth):
        holds = not c.chance("is turned around", 0.3)
        condition, protected = self.guard(c["if"], scope, depth + 1, holds=holds)
        dtypes = [dtype] + [self.any_dtype(c, dtype)] * c.chance("has two", 0.15)

        def side(c, protected, depth):
            inner = replace(scope.under(condition, protected), pending=[])
            return inner, [self.usual_value(c[i], inner, d, depth) for i, d in enumerate(dtypes)]

        sides = [side(c["then"], protected, depth), side(c["else"], [], depth * c.below("deep", 2))]
        results = self.branch(scope, condition, *(sides if holds else sides[::-1]))
        return self.join_all(c, scope, dtype, results)

    def carry(self, c, scope, dtypes):
        """Returns the values that a loop carries, and their initial values."""
        starts = [
            self.value(c[i], scope, dtype, 0)
            if c[i].chance("is computed", 0.4)
            else self.line(scope, "constant", dtype, self.constant(c[i], dtype, is_finite=True))
            for i, dtype in enumerate(dtypes)
        ]
        return self.results(dtypes), starts

    def advance(self, c, inner, carried, depth):
        """The carried values for the next iteration. Each uses the one before it, so none is
        dead."""
        inner, values = replace(inner, pending=[]), []
        for number, own in enumerate(carried):
            here = c[number]
            old = own if number == 0 else self.cast(inner, carried[number - 1], own.dtype)
            old = old if number == 0 else self.join(here["both"], inner, own, old)
            if own.dtype.kind in "fc" and here.chance("turns", 0.3):
                # Negating the old value makes the result depend on the order of the iterations.
                old = self.line(inner, "neg", own.dtype, old)
            values.append(
                self.join(here, inner, old, self.usual_value(here, inner, own.dtype, depth))
            )
        return values

    def loop(self, c, scope, axes, dtypes, depth, fill=None):
        """A `loop`, or with no axes a `while`. `fill` adds statements. Returns its values."""
        carried, inits = self.carry(c["from"], scope, dtypes)
        counter = [] if axes else self.results([I64])
        inner = scope.inner(axes, values=scope.values + counter + carried)
        test = None if axes else self.bounded_test(c["while"], inner, *counter)
        if fill:
            fill(inner, carried)
        yields = self.advance(c["next"], inner, carried, depth)
        for each in counter:
            inits.append(self.line(scope, "constant", I64, 0))
            yields.append(self.line(inner, "add", I64, each, self.line(inner, "constant", I64, 1)))
        can_reverse = axes and not any(axis.is_over_pack for axis in axes)
        is_reversed = bool(can_reverse) and c.chance("is reversed", 0.35)
        scope.lines.append(
            Loop(axes, inner.lines, carried + counter, inits, yields, is_reversed, test)
        )
        scope.values += carried + counter
        return carried

    def bounded_test(self, c, around, counter):
        scope = around.inner(statements=None)
        limit = c.pick("limit", [2, MOST_WHILE_STEPS, expr("min", self.sizes.extents[0], 4), 0])
        index = self.line(scope, "to_index", None, counter)
        holds = self.line(scope, "test", BOOL, expr("<", index, limit))
        if c.chance("may end early", 0.75):
            more = lambda inner: self.condition(c["if"], inner, 0)  # noqa: E731
            holds = self.short_circuit(scope, "and", holds, [], more)
        return Block(scope.lines, [holds])

    def make_loop(self, c, scope, dtype, depth):
        is_while = c.chance("is a while", 0.35)
        axes = (
            [] if is_while else self.ranges(c["ranges"], scope, may_depend=True, counts=[1, 1, 2])
        )
        dtypes = [self.any_dtype(c, dtype)] * c.chance("has two", 0.25) + [dtype]
        return self.loop(c, scope, axes, dtypes, depth)[-1]
