"""Makes the statements that write elements themselves: maps, stores and scatters."""

from dataclasses import replace

from dtypes import BOOL
from make_ranges import is_plain
from model import Access, Expr, For, Map, Scatter, Store, Tensor, expr, has_role, is_op, names_in
from scope import Builder, combiners_of


class WriteMaker(Builder):
    def write_map(self, c, around, part, depth):
        tensor = part.tensor
        axes, subscripts = self.axes_over(part.free.values())
        own = dict(zip(part.free, subscripts, strict=True))
        scope, outputs = around.owning(axes, tensor, own), [Access(tensor, part.subscripts(own))]
        if tensor.kind != "private" and not part.nesting and c.chance("has two", 0.12):
            dtype = self.any_dtype(c["second"], tensor.dtype)
            second = Tensor(self.name("y"), dtype, tensor.dims, "result", tensor.is_list)
            outputs.append(Access(second, outputs[0].subscripts))
        if not part.nesting:
            scope.item = next(iter(scope.over(self.sizes.length)), None)
        if scanned := [axis for axis in axes if axis is not scope.item] * self.rich:
            scope.scanned = [c.pick("along", scanned[::-1])]
            can_reverse = not scope.scanned[0].is_over_pack
            scope.is_reversed = can_reverse and c.chance("is reversed", 0.35)
        yields = [self.updated_value(c, scope, outputs[0], depth)]
        yields += [self.value(c["other"], scope, each.tensor.dtype, 1) for each in outputs[1:]]
        around.lines.append(Map(axes, scope.lines, yields, outputs))

    def updated_value(self, c, scope, output, depth):
        """What is written to an element: now and then, as with `+=`, more than it had."""
        dtype, is_old = output.tensor.dtype, self.has_values(scope, output.tensor)
        value = self.usual_value(c, scope, dtype, depth)
        if not (is_old and c.chance("updates", 0.4)):
            return value
        return self.join(c["update"], scope, self.line(scope, "load", dtype, output, 0), value)

    def write_stores(self, c, around, part, depth):
        tensor, free = part.tensor, part.free
        points = [i for i in free if not has_role(free[i], "pack") and c["points"].chance(i, 0.35)]
        axes, rows = self.split(c["axes"], around, part, [i for i in free if i not in points], 0.4)
        scope = self.independent(around, axes, part, rows) if axes else around

        def point(c, dim, guards):
            if is_op(dim, "factors"):
                return expr("factors", *(point(c[i], d, guards) for i, d in enumerate(dim.args)))
            if isinstance(dim, int) and dim and c.chance("is constant", 0.7):
                return c.below("at", dim)
            return self.subscript(c, scope, c.shuffled("axes", scope.axes), dim, guards)

        outputs = []
        for number in range(c.pick("count", [1, 1, 2, 3]) if points else 1):
            here, guards = c["at"][number], [rows.guarded]
            subscripts = rows.subscripts({i: point(here[i], free[i], guards) for i in points})
            outputs.append(self.access(here, scope, tensor, subscripts, guards))
        guarded = any(each.guarded for each in outputs)
        outputs = [replace(each, guarded=guarded) for each in outputs]
        yields = [self.updated_value(c, scope, outputs[0], depth)]
        for number in range(1, len(outputs)):
            yields.append(self.value(c["other"][number], scope, tensor.dtype, 1))
        scope.lines.append(Store(yields, outputs))
        around.lines += [For(axes, scope.lines)] * bool(axes)

    def write_scatter(self, c, around, part, depth, only_adds=False):
        tensor = part.tensor
        axes, subscripts = self.axes_over(part.free.values())
        moving = [a for i, a in enumerate(axes) if c["moves"].chance(i, 0.5)]
        moving = [axis for axis in moving if not axis.is_over_pack]
        kept = [axis for axis in axes if axis not in moving]
        is_old = self.has_values(around, tensor)
        has_start = not (around.is_masked or only_adds) and c.chance(
            "starts", 0.15 if is_old else 0.55
        )
        # Ranges that depend on one another allow no `from`, and round a half more than once.
        may_depend = not has_start and not tensor.dtype.is_half
        packs = [axis for axis in kept if axis.is_over_pack]
        free = self.ranges(c["ranges"], around, may_depend, taken=packs)
        axes = kept + free if may_depend and self.rich else c.shuffled("order", kept + free)
        outer = around.inner(axes, writing=around.writing | {tensor: None})
        dim = moving[0].extent if moving and is_plain(moving[0].extent) else None
        leaves_out, scope = self.filter(c, outer, dim=dim)
        guards = []

        def index(c, node):
            if is_op(node, "factors"):
                return expr("factors", *(index(c[i], each) for i, each in enumerate(node.args)))
            if node not in moving:
                return node
            if node is moving[0] and leaves_out and scope.protected and dim is not None:
                return scope.protected[0][1]
            return self.subscript(c, scope, c.shuffled("axes", scope.axes), node.extent, guards)

        own = {i: index(c["at"][i], each) for i, each in zip(part.free, subscripts, strict=True)}
        # `from` is refused beside a computed subscript that only the axes around the scatter move.
        moved = [names_in(each) for each in own.values() if isinstance(each, Expr)]
        has_start &= not any({*each} & {*around.axes} and not {*each} & {*axes} for each in moved)
        combiner = c.pick("combiner", [*combiners_of(tensor.dtype), "set", "set"])
        if only_adds or combiner != "set" and not (is_old or has_start):
            combiner = "add"  # Zeros are no start for the others.
        can_multiply = combiner == "add" and len(scope.axes) > 2 and not scope.pending
        if can_multiply and c.chance("multiplies", 0.5):
            sides = {axis: c["side"].below(i, 2) for i, axis in enumerate(scope.axes)}
            value = self.product(c["value"], scope, tensor.dtype, sides | {free[0]: 2})
        else:
            value = self.usual_value(c, scope, tensor.dtype, max(depth - 1, 0))
        if combiner == "add" and tensor.dtype != BOOL and c.chance("subtracts", 0.15):
            value = self.line(scope, "neg", tensor.dtype, value)
        start = self.constant(c, tensor.dtype) if has_start else None
        output = self.access(c, scope, tensor, part.subscripts(own), guards)
        around.lines.append(Scatter(axes, outer.lines, value, output, combiner, start, leaves_out))
