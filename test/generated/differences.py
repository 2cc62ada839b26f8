"""Measures an op's slope along one direction, by finite differences of the evaluator.

A gradient treats a rounding as the identity, but a small step is lost in one. So the evaluation at
the point itself records each rounding error, and the two beside it add the same error instead of
rounding.
"""

from functools import partial

import arithmetic
import numpy as np
from arithmetic import Value
from dtypes import DTYPES, F64
from evaluate import Evaluator, evaluate
from indices import Refusal, Unknown

STEP = 2.0**-22


def is_inexact(dtype):
    return bool(dtype) and dtype.kind in "fc"


class Roundings:
    def __init__(self):
        self.added, self.replayed = [], None
        # Whether a value or a slope was infinite or NaN somewhere, so that a gradient may be too.
        self.is_singular = False

    def apply(self, exact, rounded):
        if self.replayed is None:
            self.added.append(np.where(np.isfinite(exact), rounded - exact, 0))
            return rounded
        added = next(self.replayed, None)
        if added is None or added.shape != np.shape(rounded):
            raise Unknown("a step changes the control flow")
        return exact + added


class SmoothEvaluator(Evaluator):
    """An evaluator that marks nothing as unsure. Its inputs are random reals, so a rounding error
    seldom changes a comparison."""

    def __init__(self, roundings, *arguments):
        super().__init__(*arguments)
        self.roundings = roundings

    def value(self, node, dtype=None):
        return Value(super().value(node, dtype).data)

    def run_line(self, line):
        super().run_line(line)
        if not is_inexact(line.dtype):
            return
        data = self.env[line].data
        if line.op in ("cast", "div", "sqrt"):
            wide = F64 if line.dtype.kind == "f" else DTYPES["complex<f64>"]
            operands = self.values(line.args)
            if line.op == "cast":
                exact = arithmetic.cast(*operands, wide)
            else:
                exact = arithmetic.apply(line.op, wide, *operands)
            data = self.roundings.apply(exact.data, data)
        is_steep = ~(abs(data) < 1e9) | (data == 0) & (line.op in ("sqrt", "pow", "acos", "acosh"))
        is_steep |= line.op in ("asin", "atan2")
        self.roundings.is_singular |= bool(np.any(is_steep & self.active))
        self.env[line] = Value(data)

    def assign(self, tensor, stored, at, value):
        data = value.data
        if tensor.kind == "result" and is_inexact(tensor.dtype):
            data = self.roundings.apply(data, arithmetic.rounded(value, tensor.dtype).data)
        stored.data[at] = data


def measure_slope(op, sizes, scalars, read_moved, cotangents):
    """Measures the slope of the dot product of the outputs with the cotangents.

    `read_moved(step, tensor, item, indices)` gives an input's elements, moved by `step` along the
    direction. Returns the slope, the norm of its terms, the error that the differences may have,
    whether the point is singular, and whether the docs allow a refusal of the call.
    """
    roundings = Roundings()

    def terms_at(step):
        roundings.replayed = iter(roundings.added) if step else None
        read, make = partial(read_moved, step), partial(SmoothEvaluator, roundings)
        try:
            outputs, may_be_refused = evaluate(op, sizes, scalars, read, make)
        except Refusal:
            raise Unknown("the op itself is refused") from None
        products = [(outputs[key].data * np.conj(each)).real for key, each in cotangents.items()]
        return np.concatenate([np.zeros(0), *products]), may_be_refused

    with np.errstate(all="ignore"):
        (here, may_be_refused), (ahead, _), (behind, _) = map(terms_at, (0, STEP, -STEP))
        slopes, bends = (ahead - behind) / (2 * STEP), (ahead + behind - 2 * here) / STEP
        size, noise = np.linalg.norm(slopes), 1e-7 * np.linalg.norm(here) + 1e-7
    if not np.isfinite(size + noise) or size > 1e6:
        raise Unknown("an output is not finite")
    if np.linalg.norm(bends) > 1e-4 * size + noise:
        raise Unknown("the op has a kink or a jump here")
    return slopes.sum(), size, noise + abs(bends).sum(), roundings.is_singular, may_be_refused
