"""Runs an op as docs/ says that it runs, with unbounded indices. It shares no code with Opsmith."""

import arithmetic
import combine
import numpy as np
from arithmetic import Value
from dead import has_dead_value
from indices import RANK, Refusal, Unknown, counts_of, dimensions_of, lifted, size_of, wrapped
from model import (
    LEAST_WIDTH,
    Axis,
    For,
    If,
    Line,
    Map,
    Scalar,
    Size,
    has_role,
    is_late,
    is_width,
    names_in,
)
from storage import Storage
from walk import loaded, written


class Evaluator(Storage):
    def __init__(self, sizes, scalars, read):
        super().__init__(sizes, read)
        self.env |= {scalar: Value(np.array(v, scalar.dtype.held)) for scalar, v in scalars.items()}

    def value(self, node, dtype=None):
        if isinstance(node, Line | Scalar):
            return self.env[node]
        if dtype.kind == "b" or isinstance(node, float) and dtype.kind == "f":
            return Value(np.array(node, dtype.held))
        return arithmetic.cast(Value(np.array(node)), dtype, rounds_halves=False)

    def values(self, nodes):
        return list(map(self.value, nodes))

    def compute_line(self, line):
        first, dtype = line.args[0], line.dtype
        if line.op == "load":
            return self.load(first, self.value(line.args[1], dtype))
        if line.op == "constant":
            return self.value(first, dtype)
        if line.op in ("test", "eval"):
            return self.index(first) if line.op == "eval" else Value(self.index(first))
        if line.op == "to_index":
            return self.sure(self.value(first)).astype("i8") + lifted(0)
        if line.op == "from_index":
            if (index := self.index(first)).dtype == object:
                self.require(wrapped(index) == index, "an index does not fit in 64 bits", True)
                index = wrapped(index)
            return arithmetic.cast(Value(index), dtype, rounds_halves=False)
        values = self.values(line.args)
        if (
            line.op.startswith(("compare", "sign", "isinf"))
            or line.op == "cast"
            and dtype.kind == "b"
        ):
            values = [arithmetic.compared(each, first.dtype) for each in values]
        if line.op == "bitcast":
            return arithmetic.bitcast(arithmetic.compared(*values, first.dtype), first.dtype, dtype)
        if line.op == "cast":
            return arithmetic.cast(*values, dtype)
        return arithmetic.apply(line.op, dtype, *values)

    def run(self, nodes):
        for node in nodes:
            getattr(self, "run_" + type(node).__name__.lower())(node)

    def run_line(self, line):
        self.env[line] = self.compute_line(line)

    def run_tensor(self, tensor):
        self.declare(tensor)

    def run_if(self, node):
        condition, sides = self.value(node.condition), []
        if not node.results:
            self.sure(condition)
        for holds, block in (True, node.then), (False, node.otherwise):
            with self.under(node.condition, holds):
                self.run(block.lines)
                sides.append(self.values(block.yields))
        for result, yes, no in zip(node.results, *sides, strict=True):
            self.env[result] = arithmetic.select(condition, yes, no)

    def run_loop(self, node):
        def step():
            self.run(node.lines)
            for own, value in zip(node.carried, self.values(node.yields), strict=True):
                self.env[own] = arithmetic.select(Value(self.active), value, self.env[own])

        self.env.update(zip(node.carried, self.values(node.inits), strict=True))
        if not node.test:
            return self.in_order(node.axes, node.is_reversed, step)
        with self.restored():
            # The last step has no active lane.
            while True:
                self.run(node.test.lines)
                self.narrow(self.sure(self.value(*node.test.yields)), is_late=True)
                step()
                if not self.active.any():
                    break

    def run_body(self, node):
        """Runs the block of a reduction or a scatter. Returns where its filter is unsure."""
        self.run(node.lines)
        if not node.filter:
            return np.False_
        keeps, unsure = self.value(node.filter.condition)
        unsure = unsure & self.active
        self.narrow(keeps & ~unsure, is_late(node.filter.condition) or unsure.any())
        self.run(node.filter.lines)
        return unsure

    def run_reduce(self, node):
        dtypes = [each.dtype for each in node.yields]
        identities = combine.identities(node.combiners, dtypes)
        along = tuple(range(len(self.open), len(self.open) + len(node.axes)))

        def group(ufunc, array, start):
            shape = [self.grid()[i] if i in along else 1 for i in range(RANK)]
            array = np.broadcast_arrays(array, np.broadcast_to(False, shape))[0]
            return ufunc.reduce(array, along, start.dtype, keepdims=True)

        def body():
            unsure = self.run_body(node)
            counts = Value(self.active, unsure)
            pairs = zip(self.values(node.yields), identities, strict=True)
            terms = [arithmetic.select(counts, term, none) for term, none in pairs]
            return combine.reduced(node.combiners, dtypes, terms, group)

        def of_no_terms():
            return combine.reduced(
                node.combiners, dtypes, identities, lambda _, array, start: array
            )

        results = self.scan(node, dtypes) if node.along else self.within(node.axes, body)
        self.env.update(zip(node.results, results or of_no_terms(), strict=True))

    def scan(self, node, dtypes):
        def in_scan_order(value):
            parts = (np.broadcast_arrays(each, self.env[node.along])[0] for each in value)
            return Value(*(np.flip(each, along) if node.is_reversed else each for each in parts))

        self.run(node.lines)
        along = [axis for axis, _ in self.open].index(node.along)
        terms = list(map(in_scan_order, self.values(node.yields)))
        return list(map(in_scan_order, combine.scanned(node.combiners, dtypes, terms, along)))

    def run_store(self, node):
        for output, value in zip(node.outputs, self.values(node.yields), strict=True):
            self.store(output, value)

    def run_map(self, node, axes=None):
        def body():
            self.run(node.lines)
            self.run_store(node)

        self.within(node.axes if axes is None else axes, body)

    def run_for(self, node):
        if node.axes:
            return self.within(node.axes, lambda: self.run(node.lines))
        # In the op's body, a formula's value is checked only if a statement gets to use it.
        for each in node.lines:
            try:
                self.run([each])
            except Refusal:
                if each is node.lines[-1] and not isinstance(each, If):
                    raise
                raise Unknown("the call may never use what is out of range") from None

    def run_callee(self, node):
        if node.is_result:
            zero = self.value(0, node.output.tensor.dtype)
            self.fill(node.output, lambda subscript: subscript is not None, zero)
        self.run([node.statement])

    def run_scatter(self, node):
        tensor = node.output.tensor
        if node.start is not None:
            is_around = lambda each: isinstance(each, Axis) and each not in node.axes  # noqa: E731
            self.fill(node.output, is_around, self.value(node.start, tensor.dtype))
        self.within(node.axes, lambda: self.put(node))

    def put(self, node):
        if self.run_body(node).any():
            raise Unknown("a condition is unsure")
        stored, at, puts = self.targets(node.output, self.value(node.value))
        # The elements' own values are the first terms.
        hit, numbers = np.unique(at, return_inverse=True)
        numbers = np.concatenate([np.arange(hit.size), numbers])
        terms = Value(
            *(np.concatenate([old[hit], new]) for old, new in zip(stored, puts, strict=True))
        )

        def group(ufunc, array, start):
            result = np.full(hit.size, start)
            ufunc.at(result, numbers, array)
            return result

        if node.combiner == "set":
            last = group(np.maximum, np.arange(numbers.size), np.array(0))
            result = Value(terms.data[last], terms.unsure[last])
        else:
            result = arithmetic.fold(node.combiner, node.output.tensor.dtype, terms, group)
        self.assign(node.output.tensor, stored, hit, result)

    def statement(self, node):
        axes = node.axes if isinstance(node, Map) else []
        items = [axis for axis in axes if has_role(axis.extent, "length")][:1]
        if not items:
            return self.run([node])
        for self.item in range(self.extent(items[0].extent)):  # noqa: B020
            self.env[items[0]] = lifted(self.item)
            each = [size for size in self.sizes if size.role == "each"]
            self.env |= {size: lifted(self.extent(size)) for size in each}
            self.run_map(node, [axis for axis in axes if axis not in items])


def with_work(op, sizes):
    """The statements that run. One is skipped if its outputs are empty, or are unused temps."""
    working, used = [], []
    for statement in reversed(op.statements):
        outputs = [each for each in written(statement) if each.kind != "private"]
        if any(sum(counts_of(t, sizes)) and (t.kind != "temp" or t in used) for t in outputs):
            working.insert(0, statement)
            used += loaded(statement) + written(statement)
    return working


def never_iterates(statement, sizes):
    """Whether it is a `for` with a range that the sizes alone make empty."""
    axes = statement.axes if isinstance(statement, For) else []
    known = [a for a in axes if all(isinstance(each, Size) for each in names_in(a.bounds))]
    return any(size_of(axis.bounds[0], sizes) >= size_of(axis.bounds[1], sizes) for axis in known)


def evaluate(op, sizes, scalars, read, make_evaluator=Evaluator):
    """Returns the elements, in row-major order, of each output and item that has any.

    It also returns whether the docs allow a refusal instead.
    """
    for size in filter(is_width, sizes):
        if any(own[size] < LEAST_WIDTH for own in dimensions_of(size.pack, sizes)):
            raise Refusal("a require fails")
    evaluator = make_evaluator(sizes, scalars, read)
    for statement in with_work(op, sizes):
        try:
            with np.errstate(all="ignore"):
                evaluator.statement(statement)
        except Refusal:
            if has_dead_value(statement):
                raise Unknown("the call may never use what is out of range") from None
            raise
    if evaluator.is_cut_short:
        raise Unknown("a range is huge")
    outputs = {}
    for tensor in (each for each in op.tensors if each.kind in ("result", "inout")):
        for evaluator.item, count in enumerate(counts_of(tensor, sizes)):
            anywhere = [0] * (len(tensor.dims) - tensor.is_list)
            outputs |= (
                {(tensor, evaluator.item): evaluator.flat(tensor, anywhere)[0]} if count else {}
            )
    return outputs, evaluator.may_be_refused
