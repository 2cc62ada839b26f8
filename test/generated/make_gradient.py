"""Makes a call of an op's gradient, and the slope that its results must give along one direction.

One random direction stands for all: a wrong element changes the slope along nearly any.
"""

from dataclasses import replace
from math import prod

import numpy as np
from call import Slope
from differences import is_inexact, measure_slope
from evaluate import with_work
from indices import Refusal, Unknown, counts_of
from make_call import CallMaker, draw_values, elements_at, fits_simulator, shapes_of
from make_sizes import draw_sizes
from memory import Memory
from model import VIEWS, Line, find
from signature import Signature
from views import passed_shape


def inexact(tensors):
    return [each for each in tensors if is_inexact(each.dtype)]


def has_gradient(op):
    signature = Signature.of_op(op)
    return bool(inexact(signature.inputs) and inexact(signature.results))


def with_gradient(source):
    """The source, changed so that the gradient of `f` is its only public op."""
    private = source.replace("opsmith.def @f", "opsmith.def private @f", 1)
    return private + "opsmith.gradient @f_grad of @f\n"


def direction_at(view, offsets):
    """The direction in which those elements move. It is a hash of their place in memory, so
    elements that share memory move together."""
    turns = (offsets % 1009 + 1009 * view.region + 1.0) ** 2
    return np.sin(turns) + 1j * np.cos(3 * turns) if view.type.kind == "c" else np.sin(turns)


def offsets_of(view):
    """The offset of each element, as an array of the view's shape."""
    places = np.indices(view.shape, "i8")
    return view.offset + np.tensordot(np.array(view.strides, "i8"), places, 1)


class GradientCallMaker(CallMaker):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.directions = {}

    def draw_values(self, c, dtype, count):
        if not is_inexact(dtype):
            return draw_values(c, dtype, count)
        rng, least = np.random.default_rng(c.below("seed", 2**16)), c.pick("least", [0.1, -1.5])
        data = rng.uniform(least, 1.5, count)
        return dtype.encode(data + 1j * rng.uniform(-1, 1, count) if dtype.kind == "c" else data)

    def read_moved(self, step, tensor, item, indices):
        data = self.read(tensor, item, indices)
        if data is None or not is_inexact(tensor.dtype):
            return data
        return data + step * direction_at(*self.locate(tensor, item, indices))

    def add_cotangent(self, c, result, cotangents):
        twin = replace(result, kind="input")
        self.call.arguments.append(self.add_tensor(c, twin))
        for item in range(len(shapes_of(twin, self.sizes))):
            view = self.call.views[self.numbers[twin, item]]
            if prod(view.shape):
                cotangents[result, item] = elements_at(
                    Memory([view]), view, offsets_of(view)
                ).ravel()

    def add_gradient(self, c, tensor, is_unbatched=False):
        """Adds the result for an input's gradient. It has the shape that the input is broadcast to,
        with its dimensions in the order in which the caller passes the input."""
        numbers = []
        for item, groups in enumerate(shapes_of(tensor, self.sizes)):
            given = self.numbers.get((tensor, item))
            shape = [size for group in groups for size in group]
            shape = passed_shape(self.listed[tensor], shape) if tensor.form in VIEWS else shape
            shape = self.call.views[given].shape if is_unbatched else shape
            numbers.append(self.add_output(c, tensor.dtype, shape))
            if given is not None and prod(shape):
                view = self.call.views[given]
                direction = direction_at(view, offsets_of(view))
                if tensor.form == "broadcast_pack" and not is_unbatched:
                    at = next(i for i, dim in enumerate(tensor.dims) if dim in self.whole_packs)
                    ones = [1] * (len(shape) - len(view.shape))
                    direction = direction.reshape(view.shape[:at] + ones + view.shape[at:])
                self.directions[numbers[-1]] = np.broadcast_to(direction, shape).ravel()
        return ["list", numbers] if tensor.is_list else ["tensor", numbers[0]]

    def lacks_batch(self, tensor):
        if tensor.form != "broadcast_pack":
            return False
        rank = len(self.call.views[self.numbers[tensor, 0]].shape)
        return rank == len(tensor.dims) - 1 < sum(map(len, shapes_of(tensor, self.sizes)[0]))


def tolerance_of(op):
    dtypes = {each.dtype for each in inexact(op.tensors) + inexact(find(op, Line))}
    if any(each.is_half for each in dtypes):
        return 3e-2
    return 1e-3 if any(np.finfo(each.stored).bits == 32 for each in dtypes) else 1e-5


def make_gradient_call(c, op):
    """Returns None if the op has no slope there that the differences could measure."""
    mood = c.weigh("mood", tiny=4, odd=4, empty=0.7, large=0.4)
    try:
        sizes = draw_sizes(c["sizes"], op, mood)
    except Refusal:
        return None
    # An input with a huge dimension is sparse, and its gradient could not be.
    if any(sum(counts_of(each, sizes)) > 2**24 for each in op.tensors):
        return None
    maker, signature = GradientCallMaker(op, sizes, mood), Signature.of_op(op)
    call, scalars, cotangents = maker.call, {}, {}
    for number, parameter in enumerate(signature.parameters):
        call.arguments.append(maker.add_argument(c["arguments"][number], parameter, scalars))
    for number, result in enumerate(inexact(signature.results)):
        maker.add_cotangent(c["cotangents"][number], result, cotangents)
    try:
        value, size, noise, is_singular, may_be_refused = measure_slope(
            op, sizes, scalars, maker.read_moved, cotangents
        )
    except Unknown:
        return None
    inputs = inexact(signature.inputs)
    call.results = [maker.add_gradient(c["results"][i], each) for i, each in enumerate(inputs)]
    others = [
        [*call.results[:i], maker.add_gradient(c["results"][i], each, True), *call.results[i + 1 :]]
        for i, each in enumerate(inputs)
        if maker.lacks_batch(each)
    ]
    tolerance = tolerance_of(op)
    error = float(noise + tolerance * size)
    call.slope = Slope(maker.directions, float(value), error, tolerance, is_singular, others)
    # A gradient also checks the indices of a statement that the op skips, for having no elements.
    may_be_refused |= len(with_work(op, sizes)) < len(op.statements)
    call.verdict = "right or refused" if may_be_refused else "right"
    call.fits_simulator = fits_simulator(op, sizes, inputs)
    return call
