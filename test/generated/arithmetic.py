"""The dialect's scalar ops and combiners, in NumPy.

The compiler may regroup sums and fuse products, so a rounded float has no one right value. Each
`Value` therefore marks its *unsure* elements, which the test does not compare. Floats stay sure
while they are on the *grid*: the multiples of 2^-8 below 2^16, which float32 adds exactly in any
order. Inputs are drawn so that most results stay on it.
"""

from typing import NamedTuple

import numpy as np
from functions import ELEMENTARY, ON_BITS

GRID_BITS, GRID_END = 8, 2.0**16
UFUNCS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"min": np.minimum, "max": np.maximum, "neg": np.negative, "abs": np.abs, "sqrt": np.sqrt},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert},
    **{"floordiv": np.floor_divide, "mod": np.mod, "fmod": np.fmod, "copysign": np.copysign},
    **{"floor": np.floor, "ceil": np.ceil, "round": np.rint, "trunc": np.trunc, "sign": np.sign},
    **{"isnan": np.isnan, "isinf": np.isinf},
}


class Value(NamedTuple):
    data: np.ndarray
    unsure: np.ndarray = np.False_


def magnitude(data):
    """The absolute values, with 0 for a real infinity or NaN, which no order of terms changes."""
    if data.dtype.kind == "c":
        return abs(data.real) + abs(data.imag)
    return np.where(np.isfinite(data), abs(data), 0)


def needs_more_bits(data, bits):
    scaled = data * 2.0**bits
    return (scaled != np.round(scaled)) & np.isfinite(data)


def is_off_grid(data):
    return ~(magnitude(data) < GRID_END) | needs_more_bits(data, GRID_BITS)


def rounded(value, dtype):
    """The value after it is stored in an output of that dtype."""
    return Value(dtype.decode(dtype.encode(value.data)), value.unsure)


def compared(value, dtype):
    """The value as a comparison or a cast to bool sees it. A 16-bit float is rounded first."""
    return rounded(value, dtype) if dtype.is_half else value


def cast(value, dtype, rounds_halves=True):
    data, unsure = np.asarray(value.data), value.unsure
    if dtype.kind == "b":
        return Value(data != 0, unsure)
    if data.dtype.kind == "c" and dtype.kind != "c":
        data = data.real
    if dtype.kind in "iu" and data.dtype.kind == "f":
        low, high = (np.array(limit, dtype.held) for limit in dtype.limits)
        inside = np.where((data > float(low)) & (data < float(high)), data, 0).astype(dtype.held)
        data = np.where(data >= float(high), high, np.where(data <= float(low), low, inside))
    result = Value(data.astype(dtype.computed).astype(dtype.held), unsure)
    if not dtype.is_half:
        return result
    # The compiler holds a 16-bit float in float32. If float32 cannot hold the number exactly, it
    # may keep either neighbour, to avoid rounding twice. So such an element is unsure.
    result = Value(result.data, unsure | (result.data != data) & (data == data))
    return rounded(result, dtype) if rounds_halves else result


def select(condition, yes, no):
    unsure = condition.unsure | np.where(condition.data, yes.unsure, no.unsure)
    return Value(np.where(condition.data, yes.data, no.data), unsure)


def has_no_sign(data):
    return (data == 0) | (data != data)


def bitcast(value, source, dtype):
    stored = np.asarray(source.encode(value.data))
    unsure = value.unsure | (source.kind == "f") & has_no_sign(value.data)
    return Value(dtype.decode(stored.view(dtype.stored)), unsure)


def roughly(data, unsure, op, operands):
    """An elementary function's value. The op rounds it to a whole number, so it is unsure where a
    small error could change that: near a tie, or if it is large."""
    is_near_tie = abs(data % 1 - 0.5) < 1e-3
    is_huge = (abs(data) > 500) & (op not in ("log", "log2", "log10", "log1p", "atanh"))
    return Value(data, unsure | is_near_tie | is_huge | (op == "atan2") & (operands[0] == 0))


def apply(op, dtype, *values):
    if op == "select":
        return select(*values)
    operands, unsure = [each.data for each in values], values[0].unsure | values[-1].unsure
    if op == "conj":
        return Value(np.conj(operands[0]) if dtype.kind == "c" else operands[0], unsure)
    if op in ("floor", "ceil", "round", "trunc") and dtype.kind != "f":
        return values[0]
    if op in ON_BITS and dtype.kind in "iu":
        return Value(ON_BITS[op](dtype, *operands).astype(dtype.held), unsure)
    if op in ELEMENTARY:
        return roughly(np.asarray(ELEMENTARY[op](*operands), "f8"), unsure, op, operands)
    data = np.asarray(UFUNCS[op.removeprefix("compare ")](*operands))
    if op in ("add", "sub", "mul") and dtype.kind in "fc":
        unsure = unsure | is_off_grid(data) | is_off_grid(operands[0]) | is_off_grid(operands[1])
    if op == "mul" and dtype.kind == "c":
        unsure = unsure | (magnitude(operands[0]) * magnitude(operands[1]) >= GRID_END)
    if op == "div":
        unsure = unsure | (operands[1] == 0)  # A sum's zero may have either sign.
    if op == "copysign":
        unsure = unsure | has_no_sign(operands[1])
    if op in ("floordiv", "mod") and dtype.kind == "f":
        unsure = unsure | is_off_grid(operands[0]) | is_off_grid(operands[1]) | (operands[1] == 0)
    if op in ("div", "sqrt"):
        data = data.astype(dtype.computed).astype(dtype.held)
    return Value(data, unsure)


def identity(combiner, dtype):
    low, high = dtype.limits
    return np.array({"add": 0, "mul": 1, "min": high, "max": low}[combiner], dtype.held)


def fold(combiner, dtype, terms, group):
    """`group(ufunc, array, identity)` combines the elements that belong to each result."""
    data, unsure = terms
    if dtype.kind in "fc" and combiner in ("add", "mul"):
        unsure = unsure | is_off_grid(data)
    unsure = group(np.logical_or, unsure, np.array(False))
    if dtype.kind in "fc" and combiner == "add":
        unsure = unsure | (group(np.add, magnitude(data), np.array(0.0)) >= GRID_END)
    if dtype.kind in "fc" and combiner == "mul":
        bits = needs_more_bits(data, 0) + GRID_BITS * needs_more_bits(data, 1)
        largest = group(np.multiply, np.maximum(magnitude(data), 1), np.array(1.0))
        unsure = unsure | (largest >= GRID_END) | (group(np.add, bits, np.array(0)) > GRID_BITS)
    return Value(group(UFUNCS[combiner], data, identity(combiner, dtype)), unsure)
