"""An `@opsmith.op` calls other ops, and has a derived or a written gradient."""

import numpy as np
import pytest
import torch
from interpreted import assert_same, gives

import opsmith
from opsmith.lang import (
    Float,
    InOut,
    empty,
    empty_like,
    f32,
    get,
    sizes,
)

T = Float("T")
m, n, shape = sizes("m n *shape")
V, M = np.arange(1.0, 5), np.arange(6.0).reshape(2, 3)


@opsmith.op
def square(x: T[shape]) -> T[shape]:
    """Multiplies each element by itself."""
    out = empty_like(x)
    for p in range(shape):
        out[p] = x[p] * x[p]
    return out


# Calls of other ops

SCALED = """
opsmith.def @scaled<T: float>(%x: T[%n], %by: T = 2, %shift: index = 0) -> (%out: T[%n]) {
  %out[%i] = %x[%i] * %by + %shift
}
"""


def test_callees_of_each_kind():
    scaled = opsmith.jit(SCALED).scaled

    @opsmith.op
    def chain(x: T[m, n], v: T[n]):
        product = opsmith.ops.matmul(square(x), scaled(v, shift=n))
        return opsmith.ops.sum(square(product), 0), scaled(scaled(x=v), 0.5)

    v = V[:3]
    expected = (((M * M) @ (2 * v + 3)) ** 2).sum(), v
    gives(expected, chain, M, v)
    assert_same(opsmith.jit(chain.source).chain(M, v), expected)


def test_a_callee_takes_any_number():
    scaled = opsmith.jit(SCALED).scaled

    @opsmith.op
    def caller(x: T[n], by: T, rate: float):
        rows = empty(T[2, n])
        for i in range(2):
            scaled(x, i, out=rows[i])
        return (
            rows,
            scaled(x, by),
            scaled(x, x[1]),
            scaled(x, 2 * by),
            scaled(x, rate),
            scaled(x, n),
        )

    gives(([0 * V, V], 3 * V, 2 * V, 6 * V, V / 2, 4 * V), caller, V, 3, 0.5)


def test_a_callee_in_a_loop():
    @opsmith.op
    def bump(x: InOut[T[n]], by: T):
        for i in range(n):
            x[i] += by

    @opsmith.op
    def ends(x: T[n]):
        return x[0], x[n - 1]

    @opsmith.op
    def by_rows(x: T[m, n]):
        out, spans = empty_like(x), empty(T[m])
        for i in range(m):
            square(x[i], out=out[i])
            bump(out[i], x[i, 0] / 3)
            first, last = ends(x[i])
            spans[i] = last[()] - first[()]
        return out, spans

    gives((M * M + [[0], [1]], [2.0, 2.0]), by_rows, M)


def test_a_callee_takes_a_dtype_a_flag_and_none():
    R = Float("R")

    @opsmith.op
    def cast(x: T[n], bias: T[n] | None = None, negates: bool = False) -> R[n]:
        out = empty(R[n])
        for i in range(n):
            out[i] = (-x[i] if negates else x[i]) + get(bias, i, 0)
        return out

    @opsmith.op
    def caller(x: T[n], flag: bool):
        return cast(x, None, flag, dtype=f32), cast(x, x, negates=True, dtype=T)

    gives((-V.astype("float32"), 0 * V), caller, V, True)


# Gradients


def test_a_derived_gradient():
    @opsmith.op
    def weigh(x: T[n], w: T[n]):
        products, total = empty_like(x), sum(v * v for v in x)
        for i in range(n):
            products[i] = x[i] * w[i]
        return products, total

    x, w = (torch.tensor(v, requires_grad=True) for v in (V, V + 1))
    assert torch.autograd.gradcheck(weigh, (x, w))
    whole = opsmith.gradient(weigh)
    assert whole.__name__ == "weigh_grad"
    gradients = whole(x=V, w=V + 1, products_grad=V, total_grad=np.array(1.0))
    assert_same(gradients, (V * (V + 1) + 2 * V, V * V))
    part = opsmith.gradient(weigh, inputs=["w"], outputs="products", name="by_weight")
    assert_same(part(V, V + 1, 2 * V), 2 * V * V)
    assert_same(opsmith.jit(part.source).by_weight(V, V + 1, 2 * V), 2 * V * V)


def test_a_result_is_named_by_the_variable_that_is_returned():
    def copied(x):
        temp = x.copy()
        return temp

    @opsmith.op
    def named(x: T[n]):
        last = x[n - 1]
        total, made, first = sum(x) + last, copied(x), x.copy()
        last, alias = x.copy(), first
        return total, made, last, alias

    gradient = opsmith.gradient(named, outputs=["total", "made", "last", "alias"])
    assert_same(gradient(V, np.array(1.0), V, V, V), 3 * V + [1, 1, 1, 2])


def test_the_gradient_of_an_op_in_the_dialect():
    gradient = opsmith.gradient(opsmith.jit(SCALED).scaled, inputs="x")
    assert_same(gradient(x=V, by=3, shift=0, out_grad=V), 3 * V)


def test_a_written_gradient():
    @opsmith.op
    def halve(x: T[n]):
        out = x.copy()
        for i in range(n):
            while out[i] > 1:
                out[i] /= 2
        return out

    x = torch.tensor([3.0, 0.5], dtype=torch.float64, requires_grad=True)
    with pytest.raises(opsmith.GradientError):
        halve(x).sum().backward()

    # As in a notebook, the gradient comes after a call, and is then corrected.
    for factor in (5, 1):

        @opsmith.op(gradient_of=halve)
        def halve_grad(x: T[n], out_value: T[n], out_grad: T[n]):
            x_grad = empty_like(x)
            for i in range(n):
                x_grad[i] = factor * out_grad[i] * out_value[i] / x[i]
            return x_grad

        assert torch.autograd.grad(halve(x).sum(), x)[0].tolist() == [factor / 4, factor]

    @opsmith.op
    def caller(x: T[n]):
        return square(halve(x))

    gives(V, halve_grad, V, V, V)
    assert torch.autograd.grad(caller(x).sum(), x)[0].tolist() == [0.375, 1]
    compiled = opsmith.jit(halve.source).halve
    assert torch.autograd.grad(compiled(x).sum(), x)[0].tolist() == [0.25, 1]
