"""Makes a valid op, backwards from its outputs.

A statement asks for a value, a value may ask for a tensor, and a tensor is a new input, an earlier
one, or the output of a new statement. So nothing in the op is dead.
"""

import itertools
from dataclasses import dataclass, field, replace
from math import inf, nan

from dtypes import BOOL, DTYPES, I64
from make_index import Sizes
from model import (
    Access,
    Axis,
    For,
    Line,
    Map,
    Op,
    Reduce,
    Scalar,
    Scatter,
    Size,
    Tensor,
    expr,
    find,
    has_role,
    is_op,
)
from source import Signature


@dataclass
class Scope:
    axes: list = field(default_factory=list)  # those that values here may use
    lines: list = field(default_factory=list)
    values: list = field(default_factory=list)
    writing: list = field(default_factory=list)  # the accesses of the statement's outputs
    item: object = None  # the axis over the lists
    loop: object = None  # the scope of the `for` around

    def inner(self, axes, **changes):
        return replace(self, axes=self.axes + axes, lines=[], values=self.values[:], **changes)

    def over(self, extent):
        return [axis for axis in self.axes if axis.extent == extent]


def combiners_of(dtype):
    return ["add", "add", "add", "mul"] + ["max", "min"] * (dtype.kind != "c")


class Maker:
    def __init__(self, c):
        self.op, self.numbers, self.readable = Op(), itertools.count(), []
        self.sizes = Sizes(c.pick("packs", [0, 0, 0, 1, 1, 2]))
        self.dtype = self.any_dtype(c, usual=DTYPES["f32"], share=0.7)

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"

    def any_dtype(self, c, usual, share=0.4):
        return c.pick("dtype", list(DTYPES.values())) if c.chance("differs", share) else usual

    def line(self, scope, op, dtype, *args):
        scope.lines.append(Line(self.name("v"), op, dtype, args))
        scope.values += scope.lines[-1:] * bool(dtype)
        return scope.lines[-1]

    def cast(self, scope, value, dtype):
        return value if value.dtype == dtype else self.line(scope, "cast", dtype, value)

    def constant(self, c, dtype):
        minus_one = dtype.limits[1] if dtype.kind == "u" else -1
        numbers = [0, 1, 2, minus_one, 0, 3] + [-inf, inf] * (dtype.kind != "c")
        numbers += [0.5, nan] * (dtype.kind == "f") + [100] * (dtype.kind in "iu")
        return c.pick("constant", [False, True] if dtype == BOOL else numbers)

    # Values

    def value(self, c, scope, dtype, depth):
        deeper, is_ordered = min(depth, 2), dtype.kind != "c"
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
            reduction=0.8 * deeper * (len(scope.axes) < 6),
            contraction=0.25 * deeper * (2 <= len(scope.axes) < 6),
            argmax=0.12 * deeper * (len(scope.axes) < 6) * is_ordered,
        )
        return getattr(self, f"make_{kind}")(c, scope, dtype, depth - 1)

    def make_constant(self, c, scope, dtype, depth):
        return self.line(scope, "constant", dtype, self.constant(c, dtype))

    def make_scalar(self, c, scope, dtype, depth):
        return Scalar(self.name("a"), dtype)

    def make_index(self, c, scope, dtype, depth):
        index, _ = self.sizes.index(c, c.shuffled("axes", scope.axes), self.sizes.extents[0])
        return self.line(scope, "from_index", dtype, self.line(scope, "eval", None, index))

    def make_earlier(self, c, scope, dtype, depth):
        return self.cast(scope, c.pick("which", scope.values[::-1]), dtype)

    def make_binary(self, c, scope, dtype, depth):
        left = self.value(c["left"], scope, dtype, depth)
        return self.join(c, scope, left, self.value(c["right"], scope, dtype, depth))

    def join(self, c, scope, left, right):
        kind = left.dtype.kind
        ops = combiners_of(left.dtype) + ["mul"] + ["sub"] * (kind != "b") + ["div"] * (kind == "f")
        return self.line(scope, c.pick("op", ops), left.dtype, left, right)

    def make_unary(self, c, scope, dtype, depth):
        ops = {"b": [], "c": ["neg"], "f": ["neg", "abs", "sqrt"]}.get(dtype.kind, ["neg", "abs"])
        operand = self.value(c["left"], scope, dtype, depth)
        return self.line(scope, c.pick("op", [*ops, "conj"]), dtype, operand)

    def make_cast(self, c, scope, dtype, depth):
        other = self.any_dtype(c, self.dtype, share=0.8)
        return self.cast(scope, self.value(c["left"], scope, other, depth), dtype)

    def make_select(self, c, scope, dtype, depth):
        left, right = (self.value(c[side], scope, dtype, depth) for side in ("left", "right"))
        kind = c.weigh("on", test=3, compare=2, value=1)
        if kind == "test":
            condition = self.line(scope, "test", BOOL, self.sizes.condition(c["if"], scope.axes))
        elif kind == "value":
            condition = self.value(c["if"], scope, BOOL, depth)
        else:
            relations = ["eq", "ne"] + ["lt", "le", "gt", "ge"] * (dtype.kind != "c")
            other = self.value(c["if"], scope, dtype, 0)
            condition = self.line(scope, "compare " + c.pick("is", relations), BOOL, left, other)
        return self.line(scope, "select", dtype, condition, left, right)

    def ranges(self, c, scope):
        special = [pack for pack in self.sizes.packs if not scope.over(pack)]
        special += [self.sizes.each] * bool(scope.over(self.sizes.each))
        extents = [self.sizes.extent(c[i]) for i in range(c.pick("count", [1, 1, 1, 2, 2, 3]))]
        if special and c.chance("is special", 0.4):
            extents[c.below("where", len(extents))] = c.pick("special", special)
        return [Axis(self.name("r"), extent) for extent in extents]

    def reduce(self, scope, inner, yields, combiners):
        results = [Line(self.name("v"), "result", each.dtype) for each in yields]
        axes = inner.axes[len(scope.axes) :]
        scope.lines.append(Reduce(axes, inner.lines, yields, combiners, results))
        scope.values += results
        return results

    def make_reduction(self, c, scope, dtype, depth):
        inner = scope.inner(self.ranges(c["ranges"], scope))
        dtypes = [dtype] + [self.any_dtype(c, dtype)] * c.chance("has two", 0.15)
        yields = [self.value(c[s], inner, d, depth) for s, d in zip(["left", "right"], dtypes)]  # noqa: B905
        combiners = [c["combiner"].pick(i, combiners_of(d)) for i, d in enumerate(dtypes)]
        first, *rest = self.reduce(scope, inner, yields, combiners)
        return self.join(c, scope, first, self.cast(scope, rest[0], dtype)) if rest else first

    def make_argmax(self, c, scope, dtype, depth):
        inner = scope.inner([Axis(self.name("r"), self.sizes.extent(c["range"]))])
        yields = [self.value(c["left"], inner, dtype, depth)]
        yields += [self.line(inner, "from_index", I64, inner.axes[-1])]
        best, place = self.reduce(scope, inner, yields, [])
        return self.join(c, scope, best, self.cast(scope, place, dtype))

    def product(self, c, scope, dtype, sides):
        """A product of two factors, each of which leaves out the axes of the other's side."""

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
        inner = scope.inner(self.ranges(c["ranges"], scope))
        form = c.weigh("form", one=6, two_terms=1, two_sums=1, nested=0.7, no_column=0.7)
        if form == "no_column":
            # Only one of its own axes can then be the column, as in a quadratic form.
            inner = inner.inner([Axis(self.name("r"), self.sizes.extent(c["inner"]))])
            sides = dict.fromkeys(sides, 0) | {inner.axes[-1]: 1}
        if form == "nested":
            innermost = inner.inner([Axis(self.name("r"), self.sizes.extent(c["inner"]))])
            term = self.product(c, innermost, dtype, sides)
            terms = [*self.reduce(inner, innermost, [term], ["add"])]
        else:
            terms = [self.product(c, inner, dtype, sides)]
        if form in ("two_terms", "two_sums"):
            terms.append(self.product(c["second"], inner, dtype, sides))
        if form == "two_terms":
            terms = [
                self.line(inner, c.pick("op", ["add", "sub"][: 1 + (dtype != BOOL)]), dtype, *terms)
            ]
        around = c.weigh("around", nothing=7, weight=1.5, neg=0.5 * (dtype != BOOL), conj=0.5)
        if around == "weight":
            # It may multiply the sum, or each of the term's products, so it is finite.
            axes = c.pick("weighted", [(row, column), (row, inner.axes[-1]), inner.axes[-1:]])
            plain = [axis for axis in axes if not has_role(axis.extent, "pack")]
            index = expr("mod", expr("+", *[*plain, 0, 0][:2]), 3)
            weight = self.line(inner, "from_index", dtype, self.line(inner, "eval", None, index))
            terms[0] = self.line(inner, "mul", dtype, terms[0], weight)
        elif around != "nothing":
            terms[0] = self.line(inner, around, dtype, terms[0])
        first, *rest = self.reduce(scope, inner, terms, ["add"] * len(terms))
        return self.join(c, scope, first, *rest) if rest else first

    def usual_value(self, c, scope, dtype, depth):
        """What a statement writes: often a contraction, with or without more after it."""
        if len(scope.axes) < 2 or depth < 1 or not c.chance("contracts", 0.25):
            return self.value(c["value"], scope, dtype, depth)
        value = self.make_contraction(c["value"], scope, dtype, depth)
        if c.chance("has an epilogue", 0.4):
            return self.join(c, scope, value, self.value(c["more"], scope, dtype, 1))
        return value

    # Tensors

    def make_load(self, c, scope, dtype, depth):
        busy = [access.tensor for access in scope.writing]
        old = [t for t in self.readable if t not in busy and self.can_index(scope, t)]
        own = [a for a in scope.writing if a.subscripts is not None and a.tensor in self.readable]
        own = [a for a in own if set(find(a.subscripts, Axis)) <= set(scope.axes)]
        kind = c.weigh(
            "source",
            input=6,
            old=2 * bool(old),
            own=4 * bool(own),
            list=6 * (scope.item in scope.axes),
            temp=1.3 * (depth >= 0),
            result=0.3 * (depth >= 0),
            private=2 * (depth >= 0 and scope.loop is not None),
        )
        if kind == "own":
            access = c.pick("own", own)
        elif kind == "old":
            access = self.index_old(c, scope, c.pick("old", old[::-1]))
        else:
            access = self.index_new(c, scope, dtype, kind, depth)
        stored = access.tensor.dtype
        otherwise = self.constant(c["else"], stored)
        if access.guarded and c.chance("has a value", 0.15):
            otherwise = self.value(c["else"], scope, stored, 0)
        return self.cast(scope, self.line(scope, "load", stored, access, otherwise), dtype)

    def can_index(self, scope, tensor):
        special = [s for s in find(tensor.dims, Size) if s.role in ("pack", "each")]
        needs_item = tensor.is_list or self.sizes.each in special
        return all(map(scope.over, special)) and (scope.item in scope.axes or not needs_item)

    def subscript(self, c, scope, axes, extent, guards):
        """A computed index. `guards` gets whether it asks for an `else`."""
        if c.chance("is loaded", 0.12):
            dtype = c.pick("dtype", [d for d in DTYPES.values() if d.kind in "iu"])
            some = replace(scope, axes=[a for i, a in enumerate(scope.axes) if c.below(i, 3) < 2])
            access = self.index_new(c["ids"], some, dtype, "input", 0)
            load = self.line(scope, "load", dtype, access, self.constant(c, dtype))
            index = self.line(scope, "to_index", None, load)
            forms = [index, index, expr("mod", index, extent), expr("+", expr("*", index, 2), 1)]
            # Data that is not positive refuses the call, unless the divisor is clamped.
            divisor = c.pick(
                "divisor", [index, expr("+", expr("abs", index), 1), expr("max", index, 1)]
            )
            forms.append(expr(c.pick("how", ["floordiv", "ceildiv", "mod"]), extent, divisor))
            index, share = c.pick("form", forms), 0.7
        else:
            index, share = self.sizes.index(c, axes, extent)
        guards.append(not c.chance("is unguarded", 1 - share) or share == 1)
        return index

    def index_old(self, c, scope, tensor):
        guards = [tensor.form == "optional"]

        def index(c, dim):
            if is_op(dim, "sum"):
                return expr("factors", scope.item, scope.over(self.sizes.each)[0])
            if is_op(dim, "factors"):
                return expr("factors", *(index(c[i], each) for i, each in enumerate(dim.args)))
            if scope.over(dim) and (has_role(dim, "pack", "length") or not c.chance("moves", 0.4)):
                return c.pick("axis", scope.over(dim))
            return self.subscript(c, scope, c.shuffled("axes", scope.axes), dim, guards)

        subscripts = [index(c[i], dim) for i, dim in enumerate(tensor.dims)]
        return Access(tensor, subscripts, any(guards))

    def index_new(self, c, scope, dtype, kind, depth):
        is_list, guards, parts = kind == "list", [], []
        axes = [axis for i, axis in enumerate(scope.axes) if not c["drops"].chance(i, 0.15)]
        axes = c.shuffled("order", axes) if c.chance("is shuffled", 0.3) else axes
        if kind == "private":
            axes = [axis for axis in axes if axis not in scope.loop.axes]
        for number, axis in enumerate(axes):
            here, dim = c["dims"][number], axis.extent
            is_ragged = has_role(dim, "each") and (not is_list or dim in [d for d, _ in parts])
            if is_list and axis is scope.item:
                continue
            if (
                is_ragged
                and kind == "input"
                and scope.item in scope.axes
                and here.chance("sum", 0.6)
            ):
                parts.append((expr("sum", dim), expr("factors", scope.item, axis)))
            elif is_ragged or not has_role(dim, "pack", "length") and here.chance("moves", 0.2):
                dim = self.sizes.extent(here) if is_ragged or here.chance("resized", 0.5) else dim
                others = here.shuffled("axes", [each for each in scope.axes if each is not axis])
                parts.append((dim, self.subscript(here, scope, [axis, *others], dim, guards)))
            else:
                parts.append((dim, axis))
        parts = [(self.sizes.length, scope.item)] * is_list + self.merge(c, parts)
        dims, subscripts = [dim for dim, _ in parts], [index for _, index in parts]
        tensor = Tensor(self.name("x"), dtype, dims, "input" if is_list else kind, is_list)
        packs = sum(has_role(dim, "pack") for dim in dims)
        if kind == "input":
            is_simple = not packs and not any(is_op(dim, "sum", "factors") for dim in dims)
            tensor.form = c.weigh(
                "form",
                plain=10,
                optional=0.6 * is_simple,
                broadcast=0.8 * is_simple,
                broadcast_pack=6 * (packs == len(self.sizes.packs) == 1),
            )
        elif kind == "private":
            self.write_private(c["made"], scope.loop, tensor, depth)
        elif not is_list:
            self.write(c["made"], tensor, depth)
        self.readable += [tensor] * (tensor.kind == "input")
        return Access(tensor, subscripts, any(guards) or tensor.form == "optional")

    def merge(self, c, parts):
        """Makes a product of two neighbouring dimensions, now and then."""
        at = c.below("product", max(len(parts) - 1, 1))
        pair = parts[at : at + 2]
        is_plain = [isinstance(dim, int) or has_role(dim, "extent", "let") for dim, _ in pair]
        if is_plain == [True, True] and c.chance("has a product", 0.2):
            parts[at : at + 2] = [tuple(expr("factors", *both) for both in zip(*pair, strict=True))]
        return parts

    # Statements

    def axes_over(self, dims):
        """The axes of a map, and its subscripts."""

        def index(dim):
            if is_op(dim, "sum"):
                return expr("factors", index(self.sizes.length), index(self.sizes.each))
            if is_op(dim, "factors"):
                return expr("factors", *map(index, dim.args))
            axes.append(Axis(self.name("i"), dim))
            return axes[-1]

        axes = []
        return axes, [index(dim) for dim in dims]

    def write(self, c, tensor, depth):
        is_free = not tensor.is_list and not any(is_op(dim, "sum") for dim in tensor.dims)
        can_loop = is_free and any(not is_op(dim, "factors") for dim in tensor.dims)
        kind = c.weigh("statement", map=7, scatter=1.6 * is_free, loop=1.4 * can_loop)
        statement = getattr(self, f"write_{kind}")(c, tensor, depth)
        self.op.statements.append(statement)
        self.readable += [tensor] * (tensor not in self.readable)
        can_call = not Signature.of_callee(statement).unknown_packs and all(
            each.form == "plain" and not each.is_list for each in find(statement, Tensor)
        )
        if can_call and self.sizes.each not in find(statement, Size) and c.chance("called", 0.2):
            self.op.called.append(statement)

    def write_map(self, c, tensor, depth):
        axes, subscripts = self.axes_over(tensor.dims)
        tensors = [tensor]
        if c.chance("has two", 0.12):
            dtype = self.any_dtype(c["second"], tensor.dtype)
            tensors.append(Tensor(self.name("y"), dtype, tensor.dims, "result", tensor.is_list))
        scope = Scope(axes, writing=[Access(each, subscripts) for each in tensors])
        scope.item = next(iter(scope.over(self.sizes.length)), None)
        yields = [self.usual_value(c, scope, tensor.dtype, depth)]
        yields += [self.value(c["other"], scope, each.dtype, 1) for each in tensors[1:]]
        return Map(axes, scope.lines, yields, scope.writing)

    def write_scatter(self, c, tensor, depth):
        axes, subscripts = self.axes_over(tensor.dims)
        moving = [a for i, a in enumerate(axes) if c["moves"].chance(i, 0.5)]
        moving = [axis for axis in moving if not has_role(axis.extent, "pack")]
        kept = Scope([axis for axis in axes if axis not in moving])
        free = self.ranges(c["ranges"], kept)
        scope = Scope(c.shuffled("order", kept.axes + free), writing=[Access(tensor, None)])
        guards = []

        def index(c, node):
            if is_op(node, "factors"):
                return expr("factors", *(index(c[i], each) for i, each in enumerate(node.args)))
            if node not in moving:
                return node
            return self.subscript(c, scope, c.shuffled("axes", scope.axes), node.extent, guards)

        subscripts = [index(c["at"][i], each) for i, each in enumerate(subscripts)]
        combiner = c.pick("combiner", [*combiners_of(tensor.dtype), "set", "set"])
        if combiner == "add" and len(scope.axes) > 2 and c.chance("multiplies", 0.5):
            sides = {axis: c["side"].below(i, 2) for i, axis in enumerate(scope.axes)}
            value = self.product(c["value"], scope, tensor.dtype, sides | {free[0]: 2})
        else:
            value = self.value(c["value"], scope, tensor.dtype, depth - 1)
        start = None if tensor in self.readable else self.constant(c, tensor.dtype)
        output = Access(tensor, subscripts, any(guards))
        return Scatter(scope.axes, scope.lines, value, output, combiner, start)

    def write_loop(self, c, tensor, depth):
        axes, subscripts = self.axes_over(tensor.dims)
        whole = c.shuffled("axes", [each for each in subscripts if isinstance(each, Axis)])
        loop = Scope(whole[: 1 + c.chance("has two", 0.3)], writing=[Access(tensor, None)])
        loop.loop, outer = loop, loop.axes
        shared = self.make_reduction(c["shared"], loop, tensor.dtype, min(depth, 2) - 1)
        output = Access(tensor, subscripts)
        scope = loop.inner([axis for axis in axes if axis not in outer], writing=[output])
        value = self.join(c["last"], scope, self.usual_value(c, scope, tensor.dtype, depth), shared)
        loop.lines.append(Map(scope.axes[len(outer) :], scope.lines, [value], [output]))
        if c.chance("has a second", 0.25):
            second = Tensor(self.name("y"), tensor.dtype, [a.extent for a in outer], "result")
            loop.lines.append(Map([], [], [shared], [Access(second, outer)]))
        return For(outer, loop.lines)

    def write_private(self, c, loop, tensor, depth):
        axes, subscripts = self.axes_over(tensor.dims)
        scope = loop.inner(axes)
        value = self.usual_value(c, scope, tensor.dtype, depth + 1)
        loop.lines += [tensor, Map(axes, scope.lines, [value], [Access(tensor, subscripts)])]

    def output(self, c):
        sizes = self.sizes
        dims = [sizes.extent(c["dims"][i]) for i in range(c.pick("rank", [1, 2, 2, 2, 3, 1, 0, 4]))]
        dims = [dim for dim, _ in self.merge(c, [(dim, None) for dim in dims])]
        special = [pack for i, pack in enumerate(sizes.packs) if not c["drops"].chance(i, 0.2)]
        lists = c.weigh("lists", none=17, stacked=1, joined=0.7, list=0.7, ragged=0.7)
        extra = {"stacked": sizes.length, "joined": expr("sum", sizes.each), "ragged": sizes.each}
        special += [extra[lists]] if lists in extra else []
        dims = dims[: max(4 - len(special), 0)]
        for number, dim in enumerate(special):
            dims.insert(c["places"].below(number, len(dims) + 1), dim)
        is_list = lists in ("list", "ragged")
        kind = "inout" if c.chance("is inout", 0.2) else "result"
        dtype = self.any_dtype(c, self.dtype, share=0.1)
        tensor = Tensor(self.name("y"), dtype, [sizes.length] * is_list + dims, kind, is_list)
        self.readable += [tensor] * (kind == "inout")
        return tensor


def make_op(c):
    maker = Maker(c)
    tensor = maker.output(c["output"])
    maker.write(c["first"], tensor, c.pick("depth", [0, 1, 2, 2, 2, 3]))
    if c.chance("goes on", 0.15):
        maker.write(c["next"], maker.output(c["another"]) if c.below("new", 2) else tensor, 1)
    op = maker.op
    op.variable = maker.dtype if c.chance("is generic", 0.5) and maker.dtype != BOOL else None
    packs = Signature(op.statements, lambda each: each.kind, has_lets=True).unknown_packs
    op.witnesses = [Tensor(maker.name("x"), BOOL, [pack], "input") for pack in packs]
    return op
