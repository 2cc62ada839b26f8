"""Runs an op as docs/ says that it runs, with unbounded indices. It shares no code with Opsmith.

All iterations of a statement are evaluated at once: each open axis has a dimension of the arrays.
"""

import operator
from functools import reduce
from math import prod

import arithmetic
import numpy as np
from arithmetic import Value
from dtypes import I64
from model import (
    Expr,
    For,
    Line,
    Map,
    Reduce,
    Scalar,
    find,
    has_role,
    is_op,
    loaded,
    written,
)

RANK = 16
INDEX_OPS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "abs": abs},
    **{"floordiv": operator.floordiv, "ceildiv": lambda a, b: -(-a // b), "mod": operator.mod},
    **{"min": np.minimum, "max": np.maximum, "==": operator.eq, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert},
}


class Refusal(Exception):
    """The call has no result."""


def lifted(number):
    return np.array(number, "i8" if abs(number) < 2**62 else object).reshape([1] * RANK)


def compute(op, *operands):
    if op in ("floordiv", "ceildiv", "mod") and np.any(operands[1] <= 0):
        raise Refusal("a divisor is not positive")
    if any(
        each.dtype != bool and not -(2**31) < each.min() <= each.max() < 2**31 for each in operands
    ):
        operands = [each.astype(object) for each in operands]
    return INDEX_OPS[op](*operands)


def wrapped(index):
    return ((index.astype(object) + 2**63) % 2**64 - 2**63).astype("i8")


def size_of(node, sizes):
    """A dimension's value. `sizes` has a shape for a pack, and a list for an `each` size."""
    if not isinstance(node, Expr):
        value = node if isinstance(node, int) else sizes[node]
        return prod(value) if has_role(node, "pack") else value
    values = [size_of(arg, sizes) for arg in node.args]
    if node.op in ("sum", "factors"):
        return sum(values[0]) if node.op == "sum" else prod(values)
    return compute(node.op, *map(lifted, values)).item()


def items_of(tensor, sizes):
    """The sizes as each item of a list sees them, or as a tensor does."""
    if not tensor.is_list:
        return [sizes]
    each = [dim for dim in tensor.dims if has_role(dim, "each")]
    return [sizes | {dim: sizes[dim][i] for dim in each} for i in range(sizes[tensor.dims[0]])]


def counts_of(tensor, sizes):
    dims = tensor.dims[tensor.is_list :]
    return [prod(size_of(dim, item) for dim in dims) for item in items_of(tensor, sizes)]


class Evaluator:
    def __init__(self, sizes, scalars, read):
        """`read(tensor, item, indices)` gives an input's elements, or None if it is left out."""
        self.sizes, self.read = sizes, read
        self.env = {scalar: Value(np.array(v, scalar.dtype.held)) for scalar, v in scalars.items()}
        self.env |= {s: lifted(size_of(s, sizes)) for s in sizes if s.role != "each"}
        self.stored, self.open, self.item, self.loop = {}, [], 0, []

    def index(self, node):
        if isinstance(node, int):
            return lifted(node)
        if not isinstance(node, Expr):
            return self.env[node]
        value = compute(node.op, *map(self.index, node.args))
        is_loaded = any(line.op == "to_index" for line in find(node, Line))
        return wrapped(value) if is_loaded and value.dtype == object else value

    def extent(self, dim):
        if has_role(dim, "each"):
            return self.sizes[dim][self.item]
        return size_of(dim, self.sizes)

    def grid(self):
        return [count for _, count in self.open] + [1] * (RANK - len(self.open))

    def within(self, axes, body):
        """Returns `body()` with the axes open, or None if they have no iterations."""
        counts = [self.extent(axis.extent) for axis in axes]
        if not all(counts):
            return None
        depth = len(self.open)
        for axis, count in zip(axes, counts, strict=True):
            shape = [count if i == len(self.open) else 1 for i in range(RANK)]
            self.env[axis] = np.arange(count).reshape(shape)
            self.open.append((axis, count))
        result = body()
        del self.open[depth:]
        return result

    def place(self, dim, subscript):
        """The index into a dimension, or 0 where it is outside, and where it is inside."""
        if is_op(dim, "sum"):
            before = sum(self.sizes[dim.args[0]][: self.item])
            return self.index(subscript.args[1]) + before, np.True_
        if is_op(dim, "factors"):
            (high, a), (low, b) = map(self.place, dim.args, subscript.args)
            return compute("+", compute("*", high, lifted(self.extent(dim.args[1]))), low), a & b
        index = self.index(subscript)
        inside = compute(">=", index, lifted(0)) & compute("<", index, lifted(self.extent(dim)))
        return np.where(inside, index, 0), inside

    def locate(self, access):
        tensor = access.tensor
        parts = list(map(self.place, tensor.dims, access.subscripts))[tensor.is_list :]
        inside = reduce(operator.and_, [inside for _, inside in parts], lifted(1) > 0)
        if not access.guarded and not inside.all():
            raise Refusal(f"an index into {tensor.name} is out of range")
        return [np.where(inside, index, 0).astype("i8") for index, _ in parts], inside

    def flat(self, tensor, indices):
        """The storage of a tensor that the op writes, and the places of these elements in it."""
        parts = [(self.env[axis], self.extent(axis.extent)) for axis in self.loop]
        parts = parts if tensor.kind == "private" else []
        parts += zip(indices, map(self.extent, tensor.dims[tensor.is_list :]), strict=True)
        key, count = (tensor, self.item * tensor.is_list), prod(count for _, count in parts)
        if key not in self.stored:
            data = np.zeros(count, tensor.dtype.held)
            if tensor.kind == "inout":
                everywhere = np.unravel_index(np.arange(count), [n for _, n in parts] or [1])
                data[:] = self.read(*key, everywhere[: len(parts)])
            self.stored[key] = Value(data, np.zeros(count, bool))
        return self.stored[key], reduce(lambda at, part: at * part[1] + part[0], parts, lifted(0))

    def load(self, access, otherwise):
        tensor = access.tensor
        indices, inside = self.locate(access)
        if not inside.any():
            return otherwise
        if tensor.kind == "input":
            data = self.read(tensor, self.item * tensor.is_list, indices)
            value = otherwise if data is None else Value(data)
        else:
            stored, at = self.flat(tensor, indices)
            value = Value(stored.data[at], stored.unsure[at])
        return arithmetic.select(Value(inside), value, otherwise)

    def value(self, node, dtype=None):
        if isinstance(node, Line | Scalar):
            return self.env[node]
        if dtype.kind == "b" or isinstance(node, float) and dtype.kind == "f":
            return Value(np.array(node, dtype.held))
        return arithmetic.cast(Value(np.array(node)), dtype, rounds_halves=False)

    def compute_line(self, line):
        first, dtype = line.args[0], line.dtype
        if line.op == "load":
            return self.load(first, self.value(line.args[1], dtype))
        if line.op == "constant":
            return self.value(first, dtype)
        if line.op in ("test", "eval"):
            return self.index(first) if line.op == "eval" else Value(self.index(first))
        if line.op == "to_index":
            return self.value(first).data.astype("i8") + lifted(0)
        if line.op == "from_index":
            index = self.index(first)
            if index.dtype == object and np.any(wrapped(index) != index):
                raise Refusal("an index does not fit in 64 bits")
            return arithmetic.cast(Value(index.astype("i8")), dtype, rounds_halves=False)
        if line.op.startswith("compare") or (line.op == "cast" and dtype.kind == "b"):
            values = [arithmetic.compared(self.value(each), first.dtype) for each in line.args]
        else:
            values = list(map(self.value, line.args))
        if line.op == "cast":
            return arithmetic.cast(*values, dtype)
        return arithmetic.apply(line.op, dtype, *values)

    def run(self, lines):
        for node in lines:
            if isinstance(node, Line):
                self.env[node] = self.compute_line(node)
            elif isinstance(node, Reduce):
                self.env.update(zip(node.results, self.reduce(node), strict=True))
            elif isinstance(node, Map):
                self.within(node.axes, lambda: self.map(node))

    def reduce(self, node):
        along = tuple(range(len(self.open), len(self.open) + len(node.axes)))
        combiners = node.combiners or ["max", "min"]

        def group(ufunc, array, start):
            shape = [self.grid()[i] if i in along else 1 for i in range(RANK)]
            array = np.broadcast_arrays(array, np.broadcast_to(False, shape))[0]
            return ufunc.reduce(array, along, start.dtype, keepdims=True)

        def body():
            self.run(node.lines)
            terms = list(map(self.value, node.yields))
            if not node.combiners:
                # The region compares, so halves that round alike tie.
                dtype, (data, unsure) = node.yields[0].dtype, terms[0]
                is_rounded = arithmetic.compared(terms[0], dtype).data != data
                best = arithmetic.fold("max", dtype, Value(data, unsure | is_rounded), group)
                unsure = best.unsure | (best.data != best.data)
                place = np.where(terms[0].data == best.data, terms[1].data, I64.limits[1])
                terms = [Value(terms[0].data, unsure), Value(place, unsure)]
            parts = zip(combiners, node.yields, terms, strict=True)
            return [arithmetic.fold(how, each.dtype, term, group) for how, each, term in parts]

        parts = zip(combiners, node.yields, strict=True)
        return self.within(node.axes, body) or [
            Value(arithmetic.identity(how, each.dtype)) for how, each in parts
        ]

    def store(self, tensor, stored, at, value):
        if tensor.kind in ("result", "inout"):
            value = arithmetic.rounded(value, tensor.dtype)
        at, data, unsure = np.broadcast_arrays(at, *value)
        stored.data[at], stored.unsure[at] = data, unsure

    def map(self, node):
        self.run(node.lines)
        for output, value in zip(node.outputs, node.yields, strict=True):
            place = self.flat(output.tensor, self.locate(output)[0])
            self.store(output.tensor, *place, self.value(value))

    def scatter(self, node):
        tensor = node.output.tensor
        stored, _ = self.flat(tensor, [0] * len(tensor.dims))
        everywhere = np.arange(stored.data.size)
        if node.start is not None:
            stored.data[:], stored.unsure[:] = self.value(node.start, tensor.dtype)

        def body():
            self.run(node.lines)
            indices, inside = self.locate(node.output)
            arrays = [self.flat(tensor, indices)[1], *self.value(node.value)]
            inside = np.broadcast_to(inside, self.grid())
            return [np.broadcast_to(each, self.grid())[inside] for each in arrays]

        # The target's own values are the first terms.
        terms = [everywhere, *stored]
        puts = self.within(node.axes, body) or [each[:0] for each in terms]
        at, data, unsure = map(np.concatenate, zip(terms, puts, strict=True))

        def group(ufunc, array, start):
            result = np.full(everywhere.size, start)
            ufunc.at(result, at, array)
            return result

        if node.combiner == "set":
            last = group(np.maximum, np.arange(at.size), np.array(0))
            result = Value(data[last], unsure[last])
        else:
            result = arithmetic.fold(node.combiner, tensor.dtype, Value(data, unsure), group)
        self.store(tensor, stored, everywhere, result)

    def statement(self, node):
        self.loop = node.axes if isinstance(node, For) else []
        items = [axis for axis in node.axes if has_role(axis.extent, "length")]
        if isinstance(node, For):
            self.within(node.axes, lambda: self.run(node.lines))
        elif not isinstance(node, Map):
            self.scatter(node)
        elif not items:
            self.run([node])
        else:
            for self.item in range(self.extent(items[0].extent)):  # noqa: B020
                self.env[items[0]] = lifted(self.item)
                each = [size for size in self.sizes if size.role == "each"]
                self.env |= {size: lifted(self.extent(size)) for size in each}
                self.within([a for a in node.axes if a is not items[0]], lambda: self.map(node))


def with_work(op, sizes):
    """The statements that are not skipped."""
    working, used = [], []
    for statement in reversed(op.statements):
        outputs = [each for each in written(statement) if each.kind != "private"]
        if any(sum(counts_of(t, sizes)) and (t.kind != "temp" or t in used) for t in outputs):
            working.insert(0, statement)
            used += loaded(statement) + written(statement)
    return working


def evaluate(op, sizes, scalars, read):
    """Returns the elements, in row-major order, of each output and item that has any."""
    evaluator = Evaluator(sizes, scalars, read)
    for statement in with_work(op, sizes):
        with np.errstate(all="ignore"):
            evaluator.statement(statement)
    return {key: v for key, v in evaluator.stored.items() if key[0].kind in ("result", "inout")}
