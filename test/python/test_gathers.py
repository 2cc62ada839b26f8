"""Scatters as a GPU runs them, against -O0 on the CPU, to the bit."""

import numpy as np
import pytest
from simulator import OnGpu
from support import GPUS, assert_identical, assert_writes, compiled, numbers, sample

import opsmith

SOURCE = "test/python/scatters.mlir"
reference = compiled(SOURCE, "reference")
pytestmark = pytest.mark.parametrize("target", GPUS)


def inexact(rng, shape, dtype="float32"):
    values = sample(rng, shape, dtype)
    values *= np.array(0.37, dtype)
    return values


def assert_as_on_the_cpu(rng, target, name, *arguments):
    op = getattr(compiled(SOURCE, target), name)
    assert_writes(rng, reference[name](*arguments), lambda out: op(*arguments, out=out))


def test_every_small_pair_of_coefficients(rng, target):
    for a in range(-6, 7):
        for b in range(-6, 7):
            for shape in [(2, 7, 9), (3, *rng.integers(0, 4, 2))]:
                x, size, c = inexact(rng, shape), rng.integers(1, 70), rng.integers(-10, 50)
                assert_as_on_the_cpu(rng, target, "line", x, size, a, b, c)


@pytest.mark.parametrize("bits", [15, 16, 29, 30, 31, 40, 58])
def test_large_coefficients(rng, target, bits):
    x = inexact(rng, (3, 4))
    for _ in range(30):
        a, b = (int(n) for n in rng.choice([-1, 1], 2) * (2**bits + rng.integers(-3, 4, 2)))
        if bits > 30:
            b = int(rng.choice([a, -a, 1, -3]))
        c = 5 - a * int(rng.integers(3)) - b * int(rng.integers(4))
        assert reference.line(np.ones_like(x), 9, a, b, c).any()
        assert_as_on_the_cpu(rng, target, "line", x, 9, a, b, c)


def test_an_axis_of_one_may_have_any_coefficient(rng, target):
    assert_as_on_the_cpu(rng, target, "line", inexact(rng, (1, 4)), 9, -(2**63), 2, 0)
    assert_as_on_the_cpu(rng, target, "line", inexact(rng, (0, 4)), 9, -1, -(2**63), 0)


def test_subscripts_that_share_axes(rng, target):
    for _ in range(200):
        x = sample(rng, rng.integers(0, 6, 3), "int16")
        assert_as_on_the_cpu(rng, target, "coupled", x, 9, *rng.integers(-2, 4, 3))


@pytest.mark.parametrize("dtype", ["float16", "complex64"])
def test_one_unknown(rng, target, dtype):
    for a in range(-4, 5):
        x, y = inexact(rng, (9, 3), dtype), inexact(rng, (9, 11), dtype)
        expected = y.copy()
        reference.spaced(expected, x, a, 5)
        compiled(SOURCE, target).spaced(y, x, a, 5)
        assert_identical(y, expected)


def test_looping_over_a_pack(rng, target):
    for rank in [0, 1, 2, 3, 5, 16]:
        batch = rng.permutation([3, 2, 4, 2, 2, *[1] * 11][:rank])
        assert_as_on_the_cpu(rng, target, "diagonal", inexact(rng, (*map(int, batch), 5)))
        assert_as_on_the_cpu(rng, target, "everything", numbers(rng, tuple(batch), "float32"))
    assert_as_on_the_cpu(rng, target, "everything", inexact(rng, (3, 0)))


def test_an_empty_pack_of_any_rank_leaves_the_start(target, tmp_path):
    source = tmp_path / "five.mlir"
    source.write_text("""
    opsmith.def @five(%a: f32[*%s], %b: f32[*%s], %c: f32[*%s], %d: f32[*%s], %e: f32[*%s])
        -> (%out: f32[]) {
      scatter add %out from 7 over (%i < %s) {
        %va = load %a[%i] : f32
        %vb = load %b[%i] : f32
        %vc = load %c[%i] : f32
        %vd = load %d[%i] : f32
        %ve = load %e[%i] : f32
        %ab = mul %va, %vb : f32
        %cd = mul %vc, %vd : f32
        %abcd = add %ab, %cd : f32
        %sum = add %abcd, %ve : f32
        put %sum at [] : f32
      }
    }""")
    five = compiled(source, target).five
    for rank in [1, 17, 40, 64]:
        # NumPy 1 stops at 32 dimensions.
        x, out = OnGpu(np.ones(0, "float32")), np.ones((), "float32")
        x.sizes = np.array([[0, *[1] * (rank - 1)], [1] * rank], "int64")
        x.tensor.rank = rank
        x.tensor.shape, x.tensor.strides = (row.ctypes.data for row in x.sizes)
        five(x, x, x, x, x, out=out)
        assert out == 7


def test_its_limits_are_refusals(target):
    gpu, out = compiled(SOURCE, target), np.ones(9, "float32")
    x = np.ones((2, 2), "float32")
    for a, b in [(2**40 + 1, 2**41 + 3), (2**62, 1)]:
        with pytest.raises(opsmith.Error, match="inverting the index into .* 'out' overflows"):
            gpu.line(x, 9, a, b, 0, out=out)
    with pytest.raises(opsmith.Error, match="at most 16 dimensions of 'shape', got 17"):
        gpu.everything(np.ones([1] * 17, "float32"), out=out[0, ...])
    assert (out == 1).all()
