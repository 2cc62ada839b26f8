"""Makes a call of an op: its tensors' layouts and values, and what it should give."""

from functools import cached_property
from math import prod

import numpy as np
from call import Call
from evaluate import evaluate, never_iterates, with_work
from indices import Refusal, Unknown, counts_of, items_of, size_of
from make_sizes import EXTREMES, MOST_ITERATIONS, draw_sizes, iterations, numbers_in
from memory import MOST_COPIED_SPAN, Memory, View
from model import VIEWS, Listing, Scalar, Scatter, Tensor, has_role
from signature import Signature
from views import draw_listed, passed_shape, seen_strides
from walk import nodes_in


def draw_strides(c, shape, is_input, mood):
    kind = c.weigh("layout", dense=5, padded=1, any=3, far=3 * (mood == "extreme"))
    order = c.shuffled("order", range(len(shape))) if kind == "any" else list(range(len(shape)))
    strides, step, is_far = [0] * len(shape), 1, False
    for axis in reversed(order):
        size, here = shape[axis], c[axis]
        factor = here.pick("step", [1, 1, 1, -1, 2, 3, 4, -2]) if kind == "any" else 1
        can_be_far = kind == "far" and not is_far and 1 < size and prod(shape) <= 64 * abs(step)
        if can_be_far and here.chance("is far", 0.6):
            step = max(step, here.pick("far", [2**31 - 1, 2**32 + 1, 2**29, 2**30, 2**28 + 3]))
            factor, is_far = here.pick("sign", [1, -1]), True
        repeats = kind == "any" and here.chance("repeats", 0.15)
        if is_input and (repeats or step * size > 2**38) or not prod(shape):
            strides[axis] = 0 if prod(shape) else min(step, 2**40)
        elif size == 1 and kind == "far":
            strides[axis] = here.pick("unused", EXTREMES)
        else:
            strides[axis] = step * factor
            step = step * abs(factor) * size + (kind == "padded") * here.pick("pad", [1, 3, 16])
    return strides


def draw_values(c, dtype, count):
    rng = np.random.default_rng(c.below("seed", 2**16))
    kind = c.weigh("values", small=6, positive=2, wild=1.5)
    data = rng.integers(0 if kind == "positive" else -3, 4, count)
    if dtype.kind in "fc":
        data = data / c.pick("scale", [1, 1, 2]) + 1j * rng.integers(-2, 3, count)
        data = data if dtype.kind == "c" else data.real
    data = (data > 0 if dtype.kind == "b" else data).astype(dtype.held)
    if kind == "wild" and dtype.kind in "iuf":
        wild = [*dtype.limits, dtype.limits[1] // 2 + 1]
        wild += [-0.0, 1e-40, 60000, 2**31, -(2.0**63), 0.1] * (dtype.kind == "f")
        data = np.where(
            rng.random(count) < 0.1, rng.choice(np.array(wild, dtype.held), count), data
        )
    with np.errstate(all="ignore"):
        return dtype.encode(data)


def draw_offsets(c, dtype, count, length):
    """Offsets that cut `length` elements into segments. Now and then one is out of range."""
    rng, (low, high) = np.random.default_rng(c.below("seed", 2**16)), dtype.limits
    offsets = rng.integers(0, min(length, high), count, endpoint=True).tolist()
    offsets = offsets if c.chance("is unsorted", 0.2) else sorted(offsets)
    if count and c.chance("is bad", 0.12):
        bad = c.pick("bad", [length + 1, length + 1, -1, high, low])
        offsets[-1 - c.below("where", count)] = min(max(bad, low), high)
    return np.array(offsets, dtype.stored)


def shapes_of(tensor, sizes):
    """For each item of a list, the sizes that each declared dimension stands for: several for a
    pack, and otherwise one."""
    dims = tensor.dims[tensor.is_list :]
    return [
        [item[dim] if has_role(dim, "pack") else [size_of(dim, item)] for dim in dims]
        for item in items_of(tensor, sizes)
    ]


def elements_at(memory, view, offsets):
    return view.type.decode(memory.elements(view)[memory.places(view, offsets)])


def fits_simulator(op, sizes, scattered=()):
    """Whether the call is quick enough to simulate. At worst, a GPU's scatter tests every iteration
    for each element of its target."""
    for statement in with_work(op, sizes):
        targets = [
            each.output.tensor for each in nodes_in([statement]) if isinstance(each, Scatter)
        ]
        tests = max([10, *(sum(counts_of(each, sizes)) for each in [*targets, *scattered])])
        if iterations(statement, sizes) * tests > MOST_ITERATIONS:
            return False
    return True


class CallMaker:
    draw_values = staticmethod(draw_values)

    def __init__(self, op, sizes, mood):
        self.op, self.sizes, self.mood, self.call = op, sizes, mood, Call()
        self.numbers, self.full_strides, self.whole_packs = {}, {}, set()
        self.listed, self.starts = {}, {}

    def add_view(self, c, tensor, item, groups):
        whole = [size for group in groups for size in group]
        packs = {dim for dim in tensor.dims if has_role(dim, "pack")}
        shape, free = whole[:], []
        if tensor.form == "broadcast":
            free = list(range(len(whole)))
        if tensor.form == "broadcast_pack" and packs <= self.whole_packs:
            at = tensor.dims.index(*packs)
            free = list(range(at, at + len(groups[at])))
        self.whole_packs |= packs
        for number, axis in enumerate(free):
            shape[axis] = 1 if c["broadcasts"].chance(number, 0.4) else shape[axis]
        if tensor.form in VIEWS:
            self.listed[tensor] = draw_listed(c, tensor.form, groups)
            shape = passed_shape(self.listed[tensor], shape)
        strides = draw_strides(c, shape, tensor.kind == "input", self.mood)
        self.full_strides[tensor, item] = [s * (n > 1) for n, s in zip(shape, strides, strict=True)]
        if tensor.form in VIEWS:
            seen = seen_strides(self.listed[tensor], shape, self.full_strides[tensor, item])
            self.full_strides[tensor, item], self.starts[tensor] = seen
        while free and shape[free[0]] == 1 and c["drops"].chance(len(free), 0.5):
            del shape[free[0]], strides[free[0]], free[-1]
        view = View(tensor.dtype.name, shape, strides, region=len(self.call.views))
        view.skew = c.pick("skew", [1, 2, 3, 5]) if c.chance("is misaligned", 0.15) else 0
        view.ends_at_fence = not c.chance("starts at the fence", 0.4)
        if tensor.cuts is None:
            view.refill(self.draw_values(c[f"item {item % 5}"], tensor.dtype, view.filled().size))
        else:
            length = size_of(tensor.cuts, self.sizes)
            view.refill(draw_offsets(c, tensor.dtype, view.filled().size, length))
        self.numbers[tensor, item] = view.region
        self.call.views.append(view)
        self.call.written += [view.region] * (tensor.kind != "input" and prod(shape) > 0)
        return view.region

    def add_output(self, c, dtype, shape):
        view = View(
            dtype.name, shape, draw_strides(c, shape, False, self.mood), len(self.call.views)
        )
        view.refill(draw_values(c, dtype, view.filled().size))
        self.call.views.append(view)
        self.call.written += [view.region] * (prod(shape) > 0)
        return view.region

    def add_tensor(self, c, tensor):
        if tensor.form == "optional" and c.chance("is left out", 0.5):
            return ["default", None]
        numbers = [
            self.add_view(c[item % 3 if c.chance("items differ", 0.3) else 0], tensor, item, groups)
            for item, groups in enumerate(shapes_of(tensor, self.sizes))
        ]
        return ["list", numbers] if tensor.is_list else ["tensor", numbers[0]]

    def add_argument(self, c, parameter, scalars):
        if isinstance(parameter, Tensor):
            return self.add_tensor(c, parameter)
        if isinstance(parameter, Scalar):
            values = {"b": [1, 0], "u": [1, 0, 2, 3]}.get(parameter.dtype.kind, [1, 0, 2, -1, -3])
            scalars[parameter] = c.pick("value", values)
            return ["int", scalars[parameter]]
        if isinstance(parameter, Listing):
            return self.listed[parameter.tensor].argument
        return ["ints" if isinstance(self.sizes[parameter], list) else "int", self.sizes[parameter]]

    def overlap(self, c):
        """Places another tensor in the memory of an output, so that the two overlap."""
        views = {key: self.call.views[number] for key, number in self.numbers.items()}
        views = {key: v for key, v in views.items() if 0 < prod(v.shape) <= MOST_ITERATIONS}
        outputs = [key for key in views if key[0].kind != "input"]
        if not outputs:
            return
        target = c.pick("target", outputs)
        alike = [key for key in views if key != target and key[0].dtype == target[0].dtype]
        inputs = [key for key in alike if key[0].kind == "input"]
        if not (alike := alike if c.chance("may be an output", 0.15) else inputs):
            return
        moved = c.pick("moved", alike)
        view, onto = views[moved], views[target]
        view.region = onto.region
        self.call.fits_simulator &= all(
            np.ptp(each.reach()) < MOST_COPIED_SPAN for each in (view, onto)
        )
        if moved[0].kind != "input":
            self.call.verdict = "refused"
        elif view.shape == onto.shape and moved[0].form == "plain" and c.chance("is alike", 0.6):
            view.strides = onto.strides
            self.full_strides[moved] = self.full_strides[target]
            view.refill(draw_values(c, view.type, view.filled().size))
        if moved[0].kind == "input":
            view.offset = c.pick("shift", [0, 0, 1, -1, 2, 7, -16])

    def overlap_itself(self, c):
        """Gives a dimension of an output stride 0, for which the call must be refused."""
        views = [self.call.views[number] for number in self.call.written]
        if axes := [(v, axis) for v in views for axis, size in enumerate(v.shape) if size > 1]:
            view, axis = c.pick("axis", axes)
            view.strides = [stride * (at != axis) for at, stride in enumerate(view.strides)]
            view.refill(draw_values(c, view.type, view.filled().size))
            self.call.verdict = "refused"

    @cached_property
    def memory(self):
        """The call's memory. It is made at its first use, and lacks any view that is added
        later."""
        return Memory(self.call.views)

    def locate(self, tensor, item, indices):
        """The view that holds those elements of an input, and their offsets in it."""
        view, strides = self.call.views[self.numbers[tensor, item]], self.full_strides[tensor, item]
        offsets, strides = np.array(view.offset + self.starts.get(tensor, 0)), strides[:]
        groups = shapes_of(tensor, self.sizes)[item]
        for index, group in zip(indices[::-1], groups[::-1], strict=True):
            for size in group[:0:-1]:
                offsets, index = offsets + index % size * strides.pop(), index // size
            offsets = offsets + index * strides.pop() if group else offsets
        return view, offsets

    def read(self, tensor, item, indices):
        if (tensor, item) not in self.numbers:
            return None
        return elements_at(self.memory, *self.locate(tensor, item, indices))

    def expect(self, scalars):
        try:
            outputs, may_be_refused = evaluate(self.op, self.sizes, scalars, self.read)
        except Refusal:
            self.call.verdict = "refused"
            return
        self.call.verdict = "right or refused" if may_be_refused else "right"
        self.call.expected = {self.numbers[key]: value for key, value in outputs.items()}


def make_call(c, op):
    """Returns None if the sizes give the outputs no shape, or if the result is unknown."""
    mood = c.weigh("mood", tiny=2, odd=4, empty=1.5, large=1, extreme=2)
    try:
        sizes = draw_sizes(c["sizes"], op, mood)
    except Refusal:
        return None
    maker, signature, scalars = CallMaker(op, sizes, mood), Signature.of_op(op), {}
    call = maker.call
    for number, parameter in enumerate(signature.parameters):
        call.arguments.append(maker.add_argument(c["arguments"][number], parameter, scalars))
    call.results = [maker.add_tensor(c["results"][i], t) for i, t in enumerate(signature.results)]
    working = with_work(op, sizes)
    call.skips = len(working) < len(op.statements)
    has_work = not all(never_iterates(each, sizes) for each in working)
    if c.chance("overlaps", 0.25) and has_work:
        maker.overlap(c["overlap"])
    elif c.chance("overlaps itself", 0.03) and has_work:
        maker.overlap_itself(c["fold"])
    call.fits_simulator &= fits_simulator(op, sizes)
    try:
        if call.verdict == "right":
            maker.expect(scalars)
    except Unknown:
        return None
    if call.verdict == "right" and any(abs(n) > 2**24 for n in numbers_in(sizes.values())):
        call.verdict = "right or too large"
    return call
