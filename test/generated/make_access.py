"""Makes loads, their subscripts, and the tensors that they read."""

from dataclasses import replace
from math import prod

from dtypes import I64
from make_ranges import is_plain
from model import (
    VIEWS,
    Access,
    Axis,
    Line,
    Size,
    Tensor,
    expr,
    find,
    has_role,
    is_late,
    is_op,
    names_in,
)
from scope import Builder


class AccessMaker(Builder):
    def access(self, c, scope, tensor, subscripts, guards):
        """An Access. It gets an `else` if the dialect requires one, or if any of `guards` is
        true."""
        names = names_in(subscripts)
        leaves = any(each.may_leave for each in names if isinstance(each, Axis))
        is_needed = tensor.form == "optional" or is_late(subscripts)
        # A formula repeats the load of an index wherever it is used, under this condition too.
        is_needed |= scope.is_late and any(isinstance(each, Line) for each in names)
        is_wanted = any(guards) or leaves and not c.chance("dares", 0.08)
        return Access(tensor, subscripts, is_needed or is_wanted)

    def load(self, c, scope, access):
        stored, is_table = access.tensor.dtype, access.tensor.kind == "table"
        otherwise = self.constant(c["else"], stored, is_finite=is_table)
        if access.guarded and c.chance("has a value", 0.15):
            otherwise = self.value(c["else"], scope, stored, 0)
        return self.line(scope, "load", stored, access, otherwise)

    def make_load(self, c, scope, dtype, depth):
        old = [t for t in self.readable if t not in scope.writing and self.can_index(scope, t)]
        own = [t for t in scope.writing if self.can_read_own(scope, t)]
        kind = c.weigh(
            "source",
            input=6,
            old=2 * bool(old) * (not scope.protected),
            own=4 * bool(own),
            list=6 * (scope.item in scope.axes),
            temp=1.3 * (depth >= 0),
            result=0.3 * (depth >= 0),
            private=2 * (depth >= 0 and scope.statements is not None),
        )
        if kind in ("own", "old"):
            access = self.index_old(c, scope, c.pick(kind, own if kind == "own" else old[::-1]))
        else:
            access = self.index_new(c, scope, dtype, kind, depth)
        return self.cast(scope, self.load(c, scope, access), dtype)

    def make_table(self, c, scope, dtype, depth):
        dims, guards = c.pick("dims", [[3], [1], [5], [2, 2], [2, 3]]), []
        entries = [self.constant(c["entry"][i], dtype, is_finite=True) for i in range(prod(dims))]
        table = Tensor(self.name("x"), dtype, dims, "table", entries=entries)
        subscripts = [
            c[i].below("at", dim)
            if c[i].chance("is constant", 0.2)
            else self.subscript(c[i], scope, c[i].shuffled("axes", scope.axes), dim, guards)
            for i, dim in enumerate(dims)
        ]
        return self.load(c, scope, self.access(c, scope, table, subscripts, guards))

    def make_lookup(self, c, scope, dtype, depth):
        """An element at any computed integer, such as the place of a maximum."""
        make = (
            self.make_place if c.chance("is a place", 0.4) and len(scope.axes) < 6 else self.value
        )
        index = self.line(scope, "to_index", None, make(c["left"], scope, I64, depth))
        tensor = Tensor(self.name("x"), dtype, [self.sizes.extent(c["dim"])], "input")
        return self.load(c, scope, Access(tensor, [index], guarded=True))

    def can_index(self, scope, tensor):
        special = [s for s in find(tensor.dims, Size) if s.role in ("pack", "each")]
        needs_item = tensor.is_list or self.sizes.each in special
        return all(map(scope.over, special)) and (scope.item in scope.axes or not needs_item)

    def can_read_own(self, scope, tensor):
        if (owned := scope.writing[tensor]) is None or not self.has_values(scope, tensor):
            return False
        axes = [each for each in names_in([*owned.values()]) if isinstance(each, Axis)]
        return set(axes) <= {*scope.axes, *scope.sliced} and self.can_index(scope, tensor)

    def loaded_index(self, c, scope):
        dtype = self.any_integer(c)
        if self.rich and scope.values and c.chance("is computed", 0.3):
            return self.line(scope, "to_index", None, self.make_earlier(c, scope, dtype, 0))
        axes = [axis for i, axis in enumerate(scope.axes) if c.below(i, 3) < 2]
        access = self.index_new(c["ids"], replace(scope, axes=axes), dtype, "input", 0)
        load = self.line(scope, "load", dtype, access, self.constant(c, dtype))
        return self.line(scope, "to_index", None, load)

    def subscript(self, c, scope, axes, extent, guards):
        """A computed index. Appends to `guards` whether its access should have an `else`."""
        if c.chance("is loaded", 0.12):
            index = self.loaded_index(c, scope)
            forms = [index, index, expr("mod", index, extent), expr("+", expr("*", index, 2), 1)]
            # Data that is not positive refuses the call, unless the divisor is clamped.
            divisors = [expr("max", index, 1), index, expr("+", expr("abs", index), 1)]
            divisor = c.pick("divisor", divisors[: 1 if index.is_late or scope.is_masked else 3])
            forms.append(expr(c.pick("how", ["floordiv", "ceildiv", "mod"]), extent, divisor))
            index, share = c.pick("form", forms), 0.7
        else:
            index, share = self.sizes.index(c, axes, extent)
        is_unguarded = c.chance("is unguarded", 1 - share) and share < 1
        # The compiler itself refuses a constant that is negative.
        guards.append(not is_unguarded or not (names_in(index) or isinstance(index, int)))
        return index

    def index_old(self, c, scope, tensor):
        guards, owned = [], scope.writing.get(tensor) or {}

        def index(c, dim):
            if is_op(dim, "sum"):
                return expr("factors", scope.item, scope.over(self.sizes.each)[0])
            if is_op(dim, "factors"):
                return expr("factors", *(index(c[i], each) for i, each in enumerate(dim.args)))
            if scope.over(dim) and (has_role(dim, "pack", "length") or not c.chance("moves", 0.4)):
                return c.pick("axis", scope.over(dim))
            return self.subscript(c, scope, c.shuffled("axes", scope.axes), dim, guards)

        def keep(c, subscript):
            is_clear = subscript in scope.clear and c.chance("is clear", 0.75)
            guards.append(is_op(subscript, "+"))
            return scope.clear[subscript] if is_clear else subscript

        subscripts = [
            keep(c[i], owned[i]) if i in owned else index(c[i], dim)
            for i, dim in enumerate(tensor.dims)
        ]
        return self.access(c, scope, tensor, subscripts, guards)

    def new_parts(self, c, scope, kind, guards):
        """The dimensions of a new tensor, each with its subscript."""
        axes = [axis for i, axis in enumerate(scope.axes) if not c["drops"].chance(i, 0.15)]
        axes = c.shuffled("order", axes) if c.chance("is shuffled", 0.3) else axes
        if kind == "private":
            axes = [axis for axis in axes if axis not in scope.statements.axes]
        is_list, parts = kind == "list", []
        for number, axis in enumerate(axes):
            here, dim = c["dims"][number], axis.extent
            is_ragged = has_role(dim, "each") and (not is_list or dim in [d for d, _ in parts])
            can_join = is_ragged and kind == "input" and scope.item in scope.axes
            if is_list and axis is scope.item:
                continue
            if can_join and here.chance("sum", 0.6):
                parts.append((expr("sum", dim), expr("factors", scope.item, axis)))
            elif is_ragged or not has_role(dim, "pack", "length") and here.chance("moves", 0.2):
                dim = self.sizes.extent(here) if is_ragged or here.chance("resized", 0.5) else dim
                others = here.shuffled("axes", [each for each in scope.axes if each is not axis])
                parts.append((dim, self.subscript(here, scope, [axis, *others], dim, guards)))
            else:
                parts.append((dim, axis))
        if scope.protected and not c.chance("ignores the guard", 0.2):
            # It takes the place of a dimension, so that the tensor stays small.
            at = c.below("protected", len(parts) + 1)
            can_go = at < len(parts) and isinstance(parts[at][1], Axis)
            parts[at : at + can_go] = scope.protected
        return [(self.sizes.length, scope.item)] * is_list + self.merge(c, parts)

    def index_new(self, c, scope, dtype, kind, depth):
        guards, is_list = [], kind == "list"
        sliced = scope.sliced[: c.below("sliced", 3)] if kind == "input" and scope.sliced else []
        parts = [(axis.extent, axis) for axis in sliced] + self.new_parts(c, scope, kind, guards)
        dims, subscripts = [dim for dim, _ in parts], [index for _, index in parts]
        tensor = Tensor(self.name("x"), dtype, dims, "input" if is_list else kind, is_list)
        packs = sum(has_role(dim, "pack") for dim in dims)
        if kind == "input" and not scope.sliced:
            is_simple = not packs and not any(is_op(dim, "sum", "factors") for dim in dims)
            tensor.form = c.weigh(
                "form",
                plain=10,
                optional=0.6 * is_simple,
                broadcast=0.8 * is_simple,
                broadcast_pack=6 * (packs == len(self.sizes.packs) == 1),
                permutation=0.3 * self.has_room_for_view(),
                reversal=0.3 * self.has_room_for_view(),
            )
            self.views += [tensor] * (tensor.form in VIEWS)
        elif kind == "private":
            self.write_private(c["made"], scope.statements, tensor, depth + 1)
        elif kind in ("temp", "result"):
            self.write(c["made"], tensor, depth)
        self.readable += [tensor] * (tensor.kind == "input" and not sliced)
        return self.access(c, scope, tensor, subscripts, guards)

    def merge(self, c, parts):
        """Makes a product of two neighbouring dimensions, now and then."""
        at = c.below("product", max(len(parts) - 1, 1))
        pair = parts[at : at + 2]
        if [is_plain(dim) for dim, _ in pair] == [True, True] and c.chance("has a product", 0.2):
            parts[at : at + 2] = [tuple(expr("factors", *both) for both in zip(*pair, strict=True))]
        return parts
