"""The text of a random op, and arguments for it."""

import random
import re
from dataclasses import dataclass

import numpy as np

from random_ops.expressions import HELPERS, ROOMY
from random_ops.scopes import Scope, Tensor
from random_ops.statements import Statements

PRELUDE = """import opsmith
from opsmith.lang import *

T = {dtype}
batch, m, n, d = sizes("*batch m n d")
"""
DTYPES = {"boolean": "?", "u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
DTYPES |= {"f32": "f4", "f64": "f8"}


@dataclass(frozen=True)
class Program:
    seed: int
    dtype: str  # which T stands for
    is_generic: bool  # or else T is that dtype, as it must be to mix with others
    tensors: tuple[Tensor, ...]  # parameters, of which the body may not use all
    results: tuple[Tensor, ...]
    body: tuple[str, ...]

    def uses(self, name):
        return any(re.search(rf"\b{name}\b", line) for line in self.body)

    @property
    def parameters(self):
        return [t for t in self.tensors if t.name == "shape" or self.uses(t.name)]

    @property
    def text(self):
        annotations = [
            f"{t.name}: " + (f"InOut[{t.type}]" if t.name == "state" else t.type)
            for t in self.parameters
        ]
        lines = [*self.body, f"return {', '.join(t.name for t in self.results)}".strip()]
        op = f"@opsmith.op\ndef generated({', '.join(annotations)}, k: int):"
        op += "".join(f"\n    {line}" for line in lines if line != "return")
        variable = 'Float("T")' if self.dtype[0] == "f" else 'Integer("T")'
        prelude = PRELUDE.format(dtype=variable if self.is_generic else self.dtype)
        helpers = [text + "\n" for name, text in HELPERS.items() if self.uses(name)]
        return "\n\n".join([prelude, *helpers, op]) + "\n"

    def numpy_dtype(self, tensor):
        return np.dtype(DTYPES[self.dtype if tensor.dtype == "T" else tensor.dtype])


def generate(seed):
    rng = random.Random(seed)
    maker = Statements(rng)
    pack = ("batch",) * maker.has_pack

    is_tight = maker.chance(0.3)

    def output(name):
        if is_tight and maker.chance(0.6):
            return Tensor(name, maker.dtype(), (ROOMY,))
        dims = [maker.dim() for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 2]))]
        return Tensor(name, maker.dtype(), (*pack * maker.chance(0.8), *dims))

    states = [output("state")] * maker.chance(0.6 if is_tight else 0.3)
    results = [output(f"out{i}") for i in range(rng.choice([1, 1, 2]) - len(states))]
    scope = Scope(writable=states + results)
    body = [maker.make(tensor) for tensor in results]
    for _ in range(rng.choice([1, 1, 2, 3])):
        maker.budget = rng.choice([1, 2, 4])
        usual = [maker.nest, maker.reduce_rows] * 3 + [maker.statement, maker.temp]
        body += rng.choice([maker.update_in_place] if is_tight else usual)(scope)
    for tensor in states + results:
        if not any(line.lstrip().startswith(tensor.name + "[") for line in body):
            body += maker.effect(Scope(numbers=scope.numbers, writable=[tensor]))
    # One parameter gives every size, whatever else the body reads.
    shape = Tensor("shape", "T", (*pack, "m", "n", "d"))
    tensors = (shape, *maker.inputs.values(), *states)
    dtype = rng.choice(["f32", "f64", "f64", "i32", "i32" if maker.is_mixed else "i64"])
    return Program(seed, dtype, not maker.is_mixed, tensors, tuple(results), tuple(body))


@dataclass(frozen=True)
class Call:
    """What is needed to make the same arguments again."""

    seed: int
    m: int
    n: int
    d: int
    k: int
    batch: tuple[int, ...]
    is_strided: bool
    has_nans: bool  # and infinities
    has_bad_ids: bool

    def shape(self, dims):
        sizes = {"m": self.m, "n": self.n, "d": self.d}
        return [n for dim in dims for n in (self.batch if dim == "batch" else [eval(dim, sizes)])]

    def arguments(self, program):
        return {t.name: self.array(t, program.numpy_dtype(t)) for t in program.parameters}

    def array(self, tensor, dtype):
        rng = np.random.RandomState([self.seed, *tensor.name.encode()])
        shape = self.shape(tensor.dims)
        low, high = -3, 4
        if tensor.points_into:
            low, high = 0, max(self.shape([tensor.points_into])[0], 1)
        values = np.asarray(rng.randint(low, high, shape)).astype(dtype)
        is_odd = rng.random_sample(shape) < 2 / (values.size + 4)
        if self.has_nans and dtype.kind == "f":
            values[is_odd] = rng.choice([np.nan, np.nan, np.inf, -np.inf], is_odd.sum())
        if self.has_bad_ids and tensor.points_into:
            values[is_odd] = rng.choice([-1, high], is_odd.sum())
        if not self.is_strided or not shape:
            return values
        order, steps = rng.permutation(len(shape)), rng.choice([1, -1, 2], len(shape))
        memory = np.full([shape[a] * abs(s) for a, s in zip(order, steps, strict=True)], 99, dtype)
        view = memory[tuple(slice(None, None, s) for s in steps)].transpose(np.argsort(order))
        view[...] = values
        return view


def calls(seed):
    """Small sizes, then 0 and 1, then each size long enough for vectors."""
    rng = random.Random(f"calls {seed}")
    small, tiny, middle, long = (2, 6), (0, 2), (8, 19), (40, 70)
    plans = [(small,) * 3] * 3 + [(tiny,) * 3, (small, tiny, small), (tiny, small, small)]
    plans += [(long, small, small), (small, long, small), (small, small, long)]
    plans += [(middle, middle, small), (small, long, small), (middle, long, small)]
    for number, plan in enumerate(plans):
        yield Call(
            rng.randrange(2**31),
            *(rng.randint(*bounds) for bounds in plan),
            k=rng.randint(0, 3),
            batch=rng.choice([(), (3,), (2, 2), (2, 1, 3), *[(2, 0)] * (tiny in plan)]),
            is_strided=rng.random() < 0.3,
            has_nans=number in (1, 10) or rng.random() < 0.1,
            has_bad_ids=number == 2 and rng.random() < 0.5,
        )
