"""Makes the statements that write a tensor: it picks each one's kind, and makes those that nest.

A `for`, a loop or an `if` fixes some of the tensor's subscripts, and holds further statements that
write the slice that is left.
"""

from dataclasses import replace

from make_ranges import is_plain
from model import Access, Axis, Callee, For, Map, Scatter, Tensor, expr, is_derived, is_op
from scope import Builder, Scope
from signature import can_be_called
from slices import MOST_NESTING, Slice
from walk import loaded, nodes_in


def holding_statements(scope):
    scope.statements = scope
    return scope


def as_statement(nodes):
    is_one = len(nodes) == 1 and isinstance(nodes[0], Map | Scatter | For | Callee)
    return nodes[0] if is_one else For([], nodes)


def needs_values(statement, tensor):
    """Whether the statement needs the tensor's earlier values. It does if it loads them, or if it
    scatters with a combiner such as `max`, whose identity is not 0."""
    scatters = [node for node in nodes_in([statement]) if isinstance(node, Scatter)]
    combiners = {s.combiner for s in scatters if s.output.tensor is tensor and s.start is None}
    return tensor in loaded(statement) or bool(combiners - {"add", "set"})


class StatementMaker(Builder):
    def write(self, c, tensor, depth):
        """Adds a statement to the op's body."""
        body = Scope(writing={tensor: {}})
        self.write_slice(c, body, Slice(tensor), depth)
        self.op.statements.append(as_statement(body.lines))
        self.readable += [tensor] * (tensor not in self.readable)

    def write_private(self, c, around, tensor, depth):
        scope = replace(around, writing=around.writing | {tensor: {}}, pending=[], protected=[])
        around.lines.append(tensor)
        self.write_slice(c, scope, Slice(tensor, nesting=MOST_NESTING - self.rich), depth)

    def write_slice(self, c, scope, part, depth, may_call=True):
        tensor, free = part.tensor, part.free.values()
        is_free = not tensor.is_list and not any(is_op(dim, "sum") for dim in tensor.dims)
        nests = is_free * (part.nesting < MOST_NESTING) * 0.7**part.nesting
        rich, nesting = self.rich * is_free, self.odds("nesting") * is_free
        is_apart = not (scope.is_masked or scope.pending or scope.sliced)
        can_call, is_allowed = (
            may_call and part.is_leading and is_apart,
            self.rich or not part.nesting,
        )
        # A scatter may write any row, including the one that `scope.clear` promises is only read.
        can_scatter = is_free and part.is_bare and not scope.clear.keys() & part.fixed.values()
        # A half would round each time that an iteration adds to it.
        can_share = not (part.nesting or scope.axes or tensor.dtype.is_half)
        kind = c.weigh(
            "statement",
            map=7,
            scatter=1.6 * can_scatter * is_allowed,
            rows=(1.4 + 1.6 * nesting) * nests * bool(free) * is_allowed,
            accumulation=0.6 * can_scatter * is_apart * can_share,
            call=(2 + 5 * bool(part.fixed)) * can_call * is_allowed,
            stores=1.7 * rich,
            loop=(0.8 * nesting + self.odds("loops")) * nests,
            sweep=0.25 * (nesting + self.odds("loops")) * nests * any(map(is_plain, free)),
            branch=0.8 * self.odds("conditions") * nests,
            shared=0.5 * rich * nests * (scope.statements is None),
            across_pack=1.2 * may_call * self.can_write_across_pack(scope, part),
        )
        if any(map(is_derived, tensor.dims)):
            kind = "across_pack"
        if kind == "map" and (scope.is_masked or not part.is_bare):
            kind = "stores"
        getattr(self, f"write_{kind}")(c, scope, part, depth)

    def write_some(self, c, scope, part, depth):
        """One statement, or now and then two."""
        self.write_slice(c["inside"], scope, part, depth)
        if self.rich and c.chance("goes on", 0.2):
            after = replace(scope, started=[*scope.started, part.tensor])
            self.write_slice(c["after"], after, part, min(depth, 1))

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
        return scope.owning(axes, part.tensor, owned)

    def write_rows(self, c, around, part, depth):
        """A `for`, whose iterations often compute one value for all that they write."""
        numbers = c.shuffled("axes", part.free) if c.chance("is shuffled", 0.45) else [*part.free]
        axes, rows = self.split(c["axes"], around, part, numbers[: 1 + c.chance("two", 0.3)], 0.25)
        scope = holding_statements(self.independent(around, axes, part, rows))
        dtype, shared = part.tensor.dtype, None
        if not self.rich or c.chance("shares", 0.5):
            make = self.value if self.rich and c.chance("is any", 0.5) else self.make_reduction
            shared = make(c["shared"], scope, dtype, max(min(depth, 2) - 1, 0))
            scope.pending.append(shared)
        self.write_some(c, scope, rows, depth)
        is_whole = not around.axes and not part.nesting and all(axis.is_whole for axis in axes)
        if shared and is_whole and not around.sliced and c.chance("has a second", 0.25):
            second = Tensor(self.name("y"), dtype, [axis.extent for axis in axes], "result")
            scope.lines.append(Map([], [], [shared], [Access(second, axes)]))
        around.lines.append(For(axes, scope.lines))

    def write_accumulation(self, c, around, part, depth):
        """A `for` whose iterations all add to the tensor, as in the gradient of a weight."""
        extents = [self.sizes.extent(c["rows"][i]) for i in range(1 + c.chance("two", 0.3))]
        axes = [self.axis(c["axes"][i], around, extent) for i, extent in enumerate(extents)]
        scope = holding_statements(around.inner(axes, writing=around.writing | {part.tensor: None}))
        for number in range(1 + c.chance("twice", 0.25)):
            here = c["scatters"][number]
            if here.chance("shares", 0.6):
                scope.pending.append(self.make_reduction(here, scope, part.tensor.dtype, 0))
            self.write_scatter(here["scatter"], scope, part.within({}), depth, only_adds=True)
        around.lines.append(For(axes, scope.lines))

    def write_shared(self, c, scope, part, depth):
        """A name in the op's body, and a statement that uses it."""
        scope.pending.append(self.value(c["shared"], scope, part.tensor.dtype, min(depth, 2)))
        self.write_slice(c["inside"], scope, part.within({}), depth)

    def write_loop(self, c, around, part, depth):
        """A `loop` or a `while`. It may carry values, and update a temp that is its state."""
        free = [*part.free]
        kind = c.weigh("over", steps=1, dimension=2.5 * bool(free), condition=1)
        axes, rows = [], part.within({})
        if kind == "dimension":
            numbers = c.shuffled("axes", free)[: 1 + c.chance("two", 0.15)]
            axes, rows = self.split(c["axes"], around, part, numbers, 0.25)
        elif kind == "steps":
            axes = [self.axis(c["axes"], around, self.sizes.extent(c["axes"]))]
        count, states = c.pick("carries", [0, 1, 1, 2]), []
        dtypes = [self.any_dtype(c[i], part.tensor.dtype) for i in range(count)]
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

    def write_sweep(self, c, around, part, depth):
        """As in an elimination, each step updates the rows on one side of its own row."""
        number = c.pick("dimension", [i for i, dim in part.free.items() if is_plain(dim)])
        step, row = (Axis(self.name("r"), part.free[number]) for _ in range(2))
        row.start, row.end = c.pick("side", [(expr("+", step, 1), None), (0, step)])

        def fill(scope, carried):
            scope.started = [*scope.started, part.tensor]
            inner = holding_statements(scope.owning([row], part.tensor, {number: row}))
            inner.clear = scope.clear | {row: step}
            inner.pending.append(part.tensor)
            self.write_some(c, inner, part.within({number: row}), min(depth, 2))
            scope.lines.append(For([row], inner.lines))

        self.write_slice(c["first"], around, replace(part, nesting=MOST_NESTING), 0)
        self.loop(c, around, [step], [], 0, fill)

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

    def write_call(self, c, around, part, depth):
        """Moves a statement into a def of its own, and calls that. The callee can use no value of
        the caller's, and the caller's axes only to pick a slice by leading subscripts."""
        tensor, sliced = part.tensor, [*part.fixed.values()]
        writing = dict.fromkeys(around.writing) | {tensor: part.fixed}
        scope = Scope(writing=writing, sliced=sliced, started=around.started)
        self.write_slice(c["callee"], scope, part, depth, may_call=False)
        statement = as_statement(scope.lines)
        is_result = not needs_values(statement, tensor) and not c.chance("is inout", 0.3)
        callee = Callee(self.name("g"), statement, Access(tensor, sliced), is_result)
        around.lines += [callee] if can_be_called(callee) else scope.lines
