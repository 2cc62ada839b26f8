"""Makes reductions, contractions and scans."""

from dataclasses import replace

from dtypes import BOOL, I64
from model import Filter, Reduce, Scalar, expr
from scope import Builder, combiners_of


class ReductionMaker(Builder):
    def reduce(self, scope, inner, yields, combiners, **more):
        dtypes = [I64] if combiners in ("argmax", "argmin") else [each.dtype for each in yields]
        results, axes = self.results(dtypes), inner.axes[len(scope.axes) :]
        scope.lines.append(Reduce(axes, inner.lines, yields, combiners, results, **more))
        scope.values += results
        return results

    def join_all(self, c, scope, dtype, values):
        first, *rest = (self.cast(scope, each, dtype) for each in values)
        return self.join(c, scope, first, *rest) if rest else first

    def filter(self, c, scope, share=0.25, dim=None):
        """Returns a Filter or None, and the scope for what is computed after it."""
        if not (self.rich and c.chance("has a filter", share)):
            return None, scope
        values = scope.values[:]
        condition, protected = self.guard(c["filter"], scope, 1, dim)
        kept = replace(scope.under(condition, protected), values=values)
        return Filter(condition, kept.lines), kept

    def make_reduction(self, c, scope, dtype, depth):
        inner = scope.inner(self.ranges(c["ranges"], scope, may_depend=True))
        leaves_out, kept = self.filter(c, inner)
        dtypes = [dtype] + [self.any_dtype(c, dtype)] * c.chance("has two", 0.15)
        yields = [self.value(c[s], kept, d, depth) for s, d in zip(["left", "right"], dtypes)]  # noqa: B905
        combiners = [c["combiner"].pick(i, combiners_of(d)) for i, d in enumerate(dtypes)]
        results = self.reduce(scope, inner, yields, combiners, filter=leaves_out)
        return self.join_all(c, scope, dtype, results)

    def make_count(self, c, scope, dtype, depth):
        """Whether a condition holds for any or all iterations, or for how many."""
        outer = scope.inner([self.axis(c["range"], scope, self.sizes.extent(c["range"]))])
        how = c.pick("how", ["add", "mul", "count"])
        is_nested = c.chance("is nested", 0.4)
        inner = outer
        if is_nested:
            inner = outer.inner([self.axis(c["inner"], outer, outer.axes[-1].extent, share=0.9)])
        terms = [self.condition(c["if"], inner, depth)]
        if how == "count":
            how, terms = "add", [self.cast(inner, terms[0], I64)]
        if is_nested:
            terms = self.reduce(outer, inner, terms, [how])
        return self.cast(scope, *self.reduce(scope, outer, terms, [how]), dtype)

    def extreme(self, c, scope, dtype, depth, how):
        inner = scope.inner([self.axis(c["range"], scope, self.sizes.extent(c["range"]))])
        leaves_out, kept = self.filter(c, inner)
        yields = [self.usual_value(c["term"], replace(kept, pending=[]), dtype, depth)]
        yields += [self.line(kept, "from_index", I64, inner.axes[-1])]
        return self.reduce(scope, inner, yields, how, filter=leaves_out)

    def make_best(self, c, scope, dtype, depth):
        return self.join_all(c, scope, dtype, self.extreme(c, scope, dtype, depth, "best"))

    def make_place(self, c, scope, dtype, depth):
        ordered = self.any_dtype(c, self.dtype)
        ordered = I64 if ordered.kind == "c" else ordered
        [place] = self.extreme(c, scope, ordered, depth, c.pick("how", ["argmax", "argmin"]))
        return self.cast(scope, place, dtype)

    def make_scan(self, c, scope, dtype, depth):
        inner, is_number = scope.inner(), dtype != BOOL
        kind = c.weigh(
            "combiner",
            named=5,
            compose=is_number,
            latest=0.7 * (is_number and not dtype.is_half),
        )
        yields, combiners = [self.usual_value(c["term"], inner, dtype, depth)], kind
        if kind == "named":
            yields += [
                self.value(c["right"], inner, dtype, 0) for _ in range(c.chance("two", 0.15))
            ]
            names = combiners_of(dtype) if is_number else ["max", "min"]
            combiners = [c.pick("name", names)] * len(yields)
        elif kind == "compose":
            # A float's gain is -1, 0 or 1, so that a long row stays exact.
            gain = self.value(c["right"], inner, dtype if dtype.kind in "iu" else I64, 0)
            gain = gain if dtype.kind in "iu" else self.line(inner, "sign", I64, gain)
            yields.insert(0, self.cast(inner, gain, dtype))
        direction = {"along": scope.scanned[0], "is_reversed": scope.is_reversed}
        results = self.reduce(scope, inner, yields, combiners, **direction)
        return self.join_all(c, scope, dtype, results)

    def product(self, c, scope, dtype, sides):
        """A product of two factors. `sides` says which factor each axis indexes: 0, 1, or 2 for
        both."""

        def factor(c, number):
            axes = [axis for axis in scope.axes if sides.get(axis, 2) in (number, 2)]
            item = scope.item if scope.item in axes else None
            part = replace(scope, axes=axes, values=[], item=item)
            return self.value(c, part, dtype, int(c.chance("is deep", 0.3)))

        term = self.line(scope, "mul", dtype, factor(c["left"], 0), factor(c["right"], 1))
        spelling = c.weigh(
            "spelling", plain=6, scaled=1, three=1, masked=0.7, negated=0.5 * (dtype != BOOL)
        )
        if spelling == "scaled":
            return self.line(scope, "mul", dtype, term, Scalar(self.name("a"), dtype))
        if spelling == "masked":
            axes = [axis for axis in scope.axes if sides.get(axis, 2) in (2, c.below("side", 3))]
            holds = self.line(scope, "test", BOOL, self.sizes.condition(c["if"], axes))
            zero = self.line(scope, "constant", dtype, 0)
            return self.line(scope, "select", dtype, holds, *c.shuffled("order", [term, zero]))
        if spelling == "three":
            return self.line(scope, "mul", dtype, factor(c["third"], c.below("side", 3)), term)
        return self.line(scope, "neg", dtype, term) if spelling == "negated" else term

    def make_contraction(self, c, scope, dtype, depth):
        """Some of the axes index only one factor, and some only the other."""
        ragged = [scope.item, *scope.over(self.sizes.each)]
        row, column, *others = sorted(c.shuffled("axes", scope.axes), key=ragged.__contains__)
        sides = {axis: c["side"].below(i, 3) for i, axis in enumerate(others) if axis not in ragged}
        sides |= {axis: side for side, axis in enumerate([row, column]) if axis not in ragged}
        inner = scope.inner(self.ranges(c["ranges"], scope, may_depend=True))
        form = c.weigh("form", one=6, two_terms=1, two_sums=1, nested=0.7, no_column=0.7)
        if form == "no_column":
            # Only one of its own axes can then be the column, as in a quadratic form.
            last = self.axis(c["inner"], scope, self.sizes.extent(c["inner"]))
            inner = scope.inner([*inner.axes[len(scope.axes) :], last])
            sides = dict.fromkeys(sides, 0) | {last: 1}
        leaves_out, kept = self.filter(c, inner, share=0.12)
        if form == "nested":
            innermost = kept.inner([self.axis(c["inner"], kept, self.sizes.extent(c["inner"]))])
            term = self.product(c, innermost, dtype, sides)
            terms = [*self.reduce(kept, innermost, [term], ["add"])]
        else:
            terms = [self.product(c, kept, dtype, sides)]
        if form in ("two_terms", "two_sums"):
            terms.append(self.product(c["second"], kept, dtype, sides))
        if form == "two_terms":
            op = c.pick("op", ["add", "sub"][: 1 + (dtype != BOOL)])
            terms = [self.line(kept, op, dtype, *terms)]
        around = c.weigh("around", nothing=7, weight=1.5, neg=0.5 * (dtype != BOOL), conj=0.5)
        if around == "weight":
            # The compiler may move the weight into or out of the sum, so the weight must be finite.
            axes = c.pick("weighted", [(row, column), (row, inner.axes[-1]), inner.axes[-1:]])
            plain = [axis for axis in axes if not axis.is_over_pack]
            weight = self.from_index(kept, dtype, expr("mod", expr("+", *[*plain, 0, 0][:2]), 3))
            terms[0] = self.line(kept, "mul", dtype, terms[0], weight)
        elif around != "nothing":
            terms[0] = self.line(kept, around, dtype, terms[0])
        results = self.reduce(scope, inner, terms, ["add"] * len(terms), filter=leaves_out)
        return self.join_all(c, scope, dtype, results)
