"""Makes the statements that write a tensor.

A `for`, a loop or an `if` fixes some of the tensor's subscripts, and holds further statements that
write the slice that is left. The innermost are maps, stores and scatters.
"""

from dataclasses import dataclass, field, replace

from make_ranges import is_plain
from model import (
    Access,
    Axis,
    Callee,
    For,
    Map,
    Scatter,
    Store,
    Tensor,
    expr,
    has_role,
    is_late,
    is_op,
)
from scope import Builder, Scope, combiners_of
from signature import can_be_called
from walk import loaded, nodes_in

MOST_NESTING = 3


@dataclass
class Slice:
    tensor: Tensor
    fixed: dict = field(default_factory=dict)  # subscripts, by the number of their dimension
    is_bare: bool = True  # whether those are axes, which are meant to stay in range
    guarded: bool = False
    nesting: int = 0

    @property
    def free(self):
        return {i: dim for i, dim in enumerate(self.tensor.dims) if i not in self.fixed}

    def within(self, more, is_bare=True, guarded=False):
        guarded |= is_late([*more.values()]) or any(
            getattr(s, "may_leave", 0) for s in more.values()
        )
        is_bare &= self.is_bare and not guarded
        return Slice(
            self.tensor, self.fixed | more, is_bare, self.guarded or guarded, self.nesting + 1
        )

    def subscripts(self, more):
        return [(self.fixed | more)[i] for i in range(len(self.tensor.dims))]


def in_parallel(scope, axes, tensor, subscripts):
    """The scope of independent iterations, each of which owns those subscripts."""
    owned = (scope.writing.get(tensor) or {}) | subscripts
    return scope.inner(axes, writing=scope.writing | {tensor: owned})


def holding_statements(scope):
    scope.statements = scope
    return scope


class StatementMaker(Builder):
    def write(self, c, tensor, depth):
        """Adds a statement to the op's body."""
        body = Scope(writing={tensor: {}})
        self.write_slice(c, body, Slice(tensor), depth)
        is_one = len(body.lines) == 1 and isinstance(body.lines[0], Map | Scatter | For | Callee)
        self.op.statements.append(body.lines[0] if is_one else For([], body.lines))
        self.readable += [tensor] * (tensor not in self.readable)

    def write_private(self, c, around, tensor, depth):
        scope = replace(around, writing=around.writing | {tensor: {}}, pending=[], protected=[])
        around.lines.append(tensor)
        self.write_slice(c, scope, Slice(tensor, nesting=MOST_NESTING - self.rich), depth)

    def write_slice(self, c, scope, part, depth, may_call=True):
        tensor, free = part.tensor, part.free.values()
        is_free = not tensor.is_list and not any(is_op(dim, "sum") for dim in tensor.dims)
        nests = is_free * (part.nesting < MOST_NESTING) * (1, 0.7, 0.5, 0)[min(part.nesting, 3)]
        rich, nesting = self.rich * is_free, self.odds("nesting") * is_free
        is_leading = [*part.fixed] == [*range(len(part.fixed))] and all(
            isinstance(each, Axis) and each.is_whole for each in part.fixed.values()
        )
        can_call = (
            may_call and is_leading and not (scope.is_masked or scope.pending or scope.sliced)
        )
        kind = c.weigh(
            "statement",
            map=7,
            scatter=1.6 * is_free * part.is_bare * (self.rich or not part.nesting),
            rows=(1.4 + 1.6 * nesting) * nests * bool(free) * (self.rich or not part.nesting),
            call=(2 + 5 * bool(part.fixed)) * can_call * (self.rich or not part.nesting),
            stores=1.7 * rich,
            loop=(0.8 * nesting + self.odds("loops")) * nests,
            branch=0.8 * self.odds("conditions") * nests,
            shared=0.5 * rich * nests * (scope.statements is None),
        )
        if kind == "map" and (scope.is_masked or not part.is_bare):
            kind = "stores"
        getattr(self, f"write_{kind}")(c, scope, part, depth)

    def write_some(self, c, scope, part, depth):
        """One statement, or now and then two."""
        self.write_slice(c["inside"], scope, part, depth)
        if self.rich and c.chance("goes on", 0.2):
            self.write_slice(
                c["after"],
                replace(scope, started=[*scope.started, part.tensor]),
                part,
                min(depth, 1),
            )

    def write_map(self, c, around, part, depth):
        tensor = part.tensor
        axes, subscripts = self.axes_over(part.free.values())
        own = dict(zip(part.free, subscripts, strict=True))
        scope, outputs = (
            in_parallel(around, axes, tensor, own),
            [Access(tensor, part.subscripts(own))],
        )
        if tensor.kind != "private" and not part.nesting and c.chance("has two", 0.12):
            dtype = self.any_dtype(c["second"], tensor.dtype)
            second = Tensor(self.name("y"), dtype, tensor.dims, "result", tensor.is_list)
            outputs.append(Access(second, outputs[0].subscripts))
        if not part.nesting:
            scope.item = next(iter(scope.over(self.sizes.length)), None)
        if scanned := [axis for axis in axes if axis is not scope.item] * self.rich:
            scope.scanned = [c.pick("along", scanned[::-1])]
            can_turn = not has_role(scope.scanned[0].extent, "pack")
            scope.is_reversed = can_turn and c.chance("is reversed", 0.35)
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

    def split(self, c, scope, part, numbers, share):
        """Axes for those dimensions. Returns them, and the slice that they pick."""
        axes, subscripts, is_bare = [], {}, True
        for number in numbers:
            dim, here = part.tensor.dims[number], c[number]
            if not is_plain(dim):
                more, [subscripts[number]] = self.axes_over([dim])
                axes += more
                continue
            subscripts[number] = axis = self.axis(here, scope, dim, share)
            axes.append(axis)
            if self.rich and here.chance("is moved", 0.12):
                scaled = expr("*", axis, here.pick("scale", [1, 2, -1]))
                subscripts[number], is_bare = expr("+", scaled, self.sizes.offset(here)), False
        return axes, part.within(subscripts, is_bare, guarded=not is_bare)

    def independent(self, scope, axes, part, inner_part):
        """The scope of a `for` over those axes."""
        owned = {i: each for i, each in inner_part.fixed.items() if i not in part.fixed}
        inner = in_parallel(scope, axes, part.tensor, owned)
        # The range `%k < %i < %n` is clear of `%k`.
        after = [axis for axis in axes if is_op(axis.start, "+") and len(axes) == 1]
        inner.clear = scope.clear | {axis: axis.start.args[0] for axis in after}
        return inner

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
        yields += [
            self.value(c["other"][i], scope, tensor.dtype, 1) for i in range(1, len(outputs))
        ]
        scope.lines.append(Store(yields, outputs))
        around.lines += [For(axes, scope.lines)] * bool(axes)

    def write_rows(self, c, around, part, depth):
        """A `for`."""
        numbers = c.shuffled("axes", part.free) if c.chance("is shuffled", 0.45) else [*part.free]
        axes, rows = self.split(c["axes"], around, part, numbers[: 1 + c.chance("two", 0.3)], 0.25)
        scope, dtype = (
            holding_statements(self.independent(around, axes, part, rows)),
            part.tensor.dtype,
        )
        shared = None
        if not self.rich or c.chance("shares", 0.5):
            make = self.value if self.rich and c.chance("is any", 0.5) else self.make_reduction
            scope.pending.append(
                shared := make(c["shared"], scope, dtype, max(min(depth, 2) - 1, 0))
            )
        self.write_some(c, scope, rows, depth)
        is_whole = not around.axes and not part.nesting and all(axis.is_whole for axis in axes)
        if shared and is_whole and not around.sliced and c.chance("has a second", 0.25):
            second = Tensor(self.name("y"), dtype, [axis.extent for axis in axes], "result")
            scope.lines.append(Map([], [], [shared], [Access(second, axes)]))
        around.lines.append(For(axes, scope.lines))

    def write_shared(self, c, scope, part, depth):
        """A name in the op's body, and a statement that uses it."""
        scope.pending.append(self.value(c["shared"], scope, part.tensor.dtype, min(depth, 2)))
        self.write_slice(c["inside"], scope, part.within({}), depth)

    def write_loop(self, c, around, part, depth):
        free = [*part.free]
        kind = c.weigh("over", steps=1, dimension=2.5 * bool(free), condition=1)
        axes, rows = [], part.within({})
        if kind == "dimension":
            numbers = c.shuffled("axes", free)[: 1 + c.chance("two", 0.15)]
            axes, rows = self.split(c["axes"], around, part, numbers, 0.25)
        elif kind == "steps":
            axes = [self.axis(c["axes"], around, self.sizes.extent(c["axes"]))]
        dtypes = [
            self.any_dtype(c[i], part.tensor.dtype) for i in range(c.pick("carries", [0, 1, 1, 2]))
        ]
        states = []
        if c.chance("has a state", 0.3):
            dims = [self.sizes.extent(c["state"][i]) for i in range(c.pick("rank", [1, 0, 1, 2]))]
            states.append(Tensor(self.name("x"), part.tensor.dtype, dims, "private"))
            if c.chance("starts as zeros", 0.3):
                around.lines += states
            else:
                self.write_private(c["state"], around, *states, 0)

        def fill(scope, carried):
            scope.writing = scope.writing | {each: {} for each in states}
            scope.started = [*scope.started, part.tensor, *states]
            holding_statements(scope)
            for each in states:
                state = Slice(each, nesting=MOST_NESTING - 1)
                self.write_slice(c["update"], replace(scope, pending=[]), state, min(depth, 2))
            scope.pending += carried[-1:] + states
            self.write_some(c, scope, rows, min(depth, 2))

        self.loop(c, around, axes, dtypes, min(depth, 1), fill)

    def write_branch(self, c, around, part, depth):
        """An `if`, whose condition may keep one of the subscripts in range."""
        number = c.pick("dimension", [i for i, dim in part.free.items() if is_plain(dim)] or [None])
        condition, protected = self.guard(c["if"], around, min(depth, 1), part.free.get(number))
        then = holding_statements(around.under(condition, protected))
        otherwise = holding_statements(around.under(condition))
        fixed = {number: protected[0][1]} if protected and number is not None else {}
        self.write_some(c, then, part.within(fixed, is_bare=not fixed), depth)
        if c.chance("has an else", 0.45):
            self.write_slice(c["else"], otherwise, part.within({}), min(depth, 1))
        self.branch(around, condition, (then, []), (otherwise, []))

    def write_scatter(self, c, around, part, depth):
        tensor = part.tensor
        axes, subscripts = self.axes_over(part.free.values())
        moving = [a for i, a in enumerate(axes) if c["moves"].chance(i, 0.5)]
        moving = [axis for axis in moving if not has_role(axis.extent, "pack")]
        kept = [axis for axis in axes if axis not in moving]
        is_old = self.has_values(around, tensor)
        has_start = not around.is_masked and c.chance("starts", 0.15 if is_old else 0.55)
        # Ranges that depend on one another allow no `from`, and round a half more than once.
        may_depend = not has_start and not tensor.dtype.is_half
        packs = [axis for axis in kept if has_role(axis.extent, "pack")]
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
        combiner = c.pick("combiner", [*combiners_of(tensor.dtype), "set", "set"])
        if combiner != "set" and not (is_old or has_start):
            combiner = "add"  # Zeros are no start for the others.
        if (
            combiner == "add"
            and len(scope.axes) > 2
            and not scope.pending
            and c.chance("multiplies", 0.5)
        ):
            sides = {axis: c["side"].below(i, 2) for i, axis in enumerate(scope.axes)}
            value = self.product(c["value"], scope, tensor.dtype, sides | {free[0]: 2})
        else:
            value = self.usual_value(c, scope, tensor.dtype, max(depth - 1, 0))
        start = self.constant(c, tensor.dtype) if has_start else None
        output = self.access(c, scope, tensor, part.subscripts(own), guards)
        around.lines.append(Scatter(axes, outer.lines, value, output, combiner, start, leaves_out))

    def write_call(self, c, around, part, depth):
        """The callee sees no value from around it, and no axis but as a leading subscript."""
        tensor, sliced = part.tensor, [*part.fixed.values()]
        writing = dict.fromkeys(around.writing) | {tensor: part.fixed}
        scope = Scope(writing=writing, sliced=sliced, started=around.started)
        self.write_slice(c["callee"], scope, part, depth, may_call=False)
        is_one = len(scope.lines) == 1 and isinstance(scope.lines[0], Map | Scatter | For)
        statement = scope.lines[0] if is_one else For([], scope.lines)
        updates = any(
            node.output.tensor is tensor
            and node.start is None
            and node.combiner not in ("add", "set")
            for node in nodes_in([statement])
            if isinstance(node, Scatter)
        )
        is_result = (
            tensor not in loaded(statement) and not updates and not c.chance("is inout", 0.3)
        )
        callee = Callee(self.name("g"), statement, Access(tensor, sliced), is_result)
        around.lines += [callee] if can_be_called(callee) else scope.lines
