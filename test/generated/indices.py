"""Index arithmetic with no bounds, and the sizes that it gives."""

import operator
from math import prod

import numpy as np
from model import Expr, has_role

RANK = 16
DIVISIONS = ("floordiv", "ceildiv", "mod")
INDEX_OPS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "abs": abs},
    **{"floordiv": operator.floordiv, "ceildiv": lambda a, b: -(-a // b), "mod": operator.mod},
    **{"min": np.minimum, "max": np.maximum, "==": operator.eq, "<": operator.lt},
    **{"<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert},
}


class Refusal(Exception):
    """The call has no result."""


class Unknown(Exception):
    """The evaluator cannot tell what the call gives, or the call might run for too long."""


def lifted(number):
    """A number as an array that broadcasts over all lanes. A huge one is a Python int, so that it
    cannot overflow."""
    return np.array(number, "i8" if abs(number) < 2**62 else object).reshape([1] * RANK)


def compute(op, *operands):
    if op in DIVISIONS and np.any(operands[1] <= 0):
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


def dimensions_of(pack, sizes):
    """For each dimension of an input's pack, its value of every size that has that pack's rank."""
    rank = len(sizes[pack])
    ranked = [size for size in sizes if pack in (size, size.pack) and sizes[size] is not None]
    spread = {s: sizes[s] if isinstance(sizes[s], list) else [sizes[s]] * rank for s in ranked}
    return [{size: values[i] for size, values in spread.items()} for i in range(rank)]


def shape_of(derived, sizes):
    """The shape of a pack that a `let *%pack` defines."""
    dimensions = dimensions_of(derived.pack, sizes)
    return [
        size_of(derived.formula, sizes | own | {derived.pack: [own[derived.pack]]})
        for own in dimensions
    ]


def items_of(tensor, sizes):
    """The sizes for each item of a list, with its own `each` size. A plain tensor has one item."""
    if not tensor.is_list:
        return [sizes]
    each = [dim for dim in tensor.dims if has_role(dim, "each")]
    return [sizes | {dim: sizes[dim][i] for dim in each} for i in range(sizes[tensor.dims[0]])]


def counts_of(tensor, sizes):
    dims = tensor.dims[tensor.is_list :]
    return [prod(size_of(dim, item) for dim in dims) for item in items_of(tensor, sizes)]
