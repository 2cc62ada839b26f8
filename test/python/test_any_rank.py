"""Ops that pad, permute, reverse or reduce the dimensions of a pack, and a user's ops like them."""

import inspect
import json
import re

import numpy as np
import pytest
from support import ALL, GPUS, assert_identical, assert_writes, compiled, sample

import opsmith
from opsmith._shapes import Arithmetic, Shaped, infer

SHAPES, REDUCTIONS, AUTHORED = "ops/shapes.mlir", "ops/reductions.mlir", "test/python/any_rank.mlir"
FEW = ["reference", "native", "simulator"]
# One dtype for each target, so that each is compiled once.
DTYPE_OF = dict(
    zip(ALL, ["float16", "int64", "uint8", "float32", "float32", "complex128"], strict=True)
)


def random_shapes(rng, count):
    yield from [(), (0,), (3, 0, 2), (1, 1), (131,), (19, 70), (2,) * 7]
    for _ in range(count):
        yield tuple(rng.integers(1, 7, rng.integers(1, 5)).tolist())


def random_axes(rng, rank):
    axes = rng.permutation(rank)[: rng.integers(rank + 1)]
    return tuple(int(axis) - rank * int(rng.integers(2)) for axis in axes)


def rolled(x, shifts):
    return np.roll(x, shifts, range(x.ndim)) if x.ndim else x.copy()


def padded(x, before, after, value):
    widths = list(zip(before, after, strict=True))
    return np.pad(x, widths, constant_values=value) if x.ndim else x.copy()


@pytest.mark.parametrize("target", ALL)
def test_moves_in_any_layout(rng, target):
    ops = compiled(SHAPES, target)
    for shape in random_shapes(rng, 20):
        x, rank = sample(rng, shape, DTYPE_OF[target]), len(shape)
        order, axes = rng.permutation(rank).tolist(), random_axes(rng, rank)
        shifts = rng.integers(-200, 200, rank).tolist()
        before, after = rng.integers(0, 3, (2, rank)).tolist()
        assert_writes(rng, np.array(x.transpose(order)), lambda out: ops.permute(x, order, out=out))
        assert_writes(rng, np.array(np.flip(x, axes)), lambda out: ops.flip(x, axes, out=out))
        assert_writes(rng, rolled(x, shifts), lambda out: ops.roll(x, shifts, out=out))
        expected = padded(x, before, after, 3)
        assert_writes(rng, expected, lambda out: ops.pad(x, before, after, 3, out=out))


def test_one_integer_stands_for_all_and_defaults_apply(rng):
    ops, x = compiled(SHAPES, "native"), sample(rng, (4, 5), "float32")
    assert_identical(ops.pad(x, 1, np.array([0, 2])), np.pad(x, [(1, 0), (1, 2)]))
    assert_identical(ops.roll(x, 2**63 - 1), rolled(x, [(2**63 - 1) % n for n in x.shape]))
    assert_identical(ops.flip(x, np.int8(-1)), x[:, ::-1])
    for flipped in ops.flip(x), ops.flip(x, None):
        assert_identical(flipped, x[::-1, ::-1])
    assert str(inspect.signature(ops.flip)) == "(x, axes=None, *, out=None)"


def test_large_moves_are_shared_among_threads(rng):
    ops, x = compiled(SHAPES, "native"), rng.random((3, 700, 501), "float32")
    assert_identical(ops.pad(x, (0, 2, 1), (1, 0, 3), -1), padded(x, (0, 2, 1), (1, 0, 3), -1))
    assert_identical(ops.roll(x, (1, -5, 7)), rolled(x, (1, -5, 7)))
    assert_identical(ops.flip(x, (0, 2)), x[::-1, :, ::-1])
    assert_identical(ops.permute(x, (2, 0, 1)), x.transpose(2, 0, 1))


def test_the_greatest_rank():
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        pytest.skip("NumPy has at most 32 dimensions")
    ops, x = compiled(SHAPES, "native"), np.float32([1, 2]).reshape((1,) * 63 + (2,))
    assert ops.flip(x).ravel().tolist() == ops.roll(x, 1).ravel().tolist() == [2, 1]
    assert ops.pad(x, [0] * 63 + [1], 0).ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize("target", FEW)
def test_moves_in_place(rng, target):
    ops, dtype = compiled(SHAPES, target), DTYPE_OF.get(target, "float32")
    for call, expect in [
        (lambda x: ops.flip(x, 0, out=x), lambda x: x[::-1]),
        (lambda x: ops.flip(x, (), out=x), lambda x: x),
        (lambda x: ops.flip(x, 1, out=x[:, ::-1]), lambda x: x),
        (lambda x: ops.permute(x, (1, 0), out=x), lambda x: x.T),
        (lambda x: ops.roll(x, (3, -1), out=x), lambda x: rolled(x, (3, -1))),
        (lambda x: ops.pad(x[2:, :-2], 1, 1, out=x), lambda x: np.pad(x[2:, :-2], 1)),
    ]:
        x = sample(rng, (37, 37), dtype, dense=True)
        expected = expect(x.copy())
        call(x)
        assert_identical(x, expected)


@pytest.mark.parametrize("target", ALL)
def test_reductions_over_any_axes(rng, target):
    ops, dtype = compiled(REDUCTIONS, target), "int64" if target == "x86-64-v2" else "float32"
    large = [] if target in GPUS else [(40, 33, 50), (3, 30000, 2), (2, 3, 40000)]
    for shape in [*random_shapes(rng, 20), (5, 9, 70), *large]:
        x = sample(rng, shape, dtype)
        for axes in None, random_axes(rng, x.ndim), tuple(range(0, x.ndim, 2)):
            assert_writes(rng, np.asarray(x.sum(axes)), lambda out: ops.sum(x, axes, out=out))
            if x.size:
                assert_identical(ops.amax(x, axes), np.asarray(x.max(axes)))


def test_a_sum_of_many_short_rows_keeps_its_digits():
    x = np.full((2**20, 3), 0.1, "float32")[:, :2]
    np.testing.assert_allclose(compiled(REDUCTIONS, "native").sum(x), x.sum(dtype=float), 1e-6)


@pytest.mark.parametrize("target", FEW)
def test_a_users_subscripts_into_packs(rng, target):
    ops = compiled(AUTHORED, target)
    for shape in [(), (40,), (5, 21), (4, 3, 6)]:
        x = sample(rng, shape, "int32")
        assert_identical(ops.reflect(x, 2), np.pad(x, 2, "reflect") if shape else x)
        assert_identical(ops.crop(x, 2, 2, -2), x[(..., *[slice(2, None, -2)] * x.ndim)])
    x = sample(rng, (2, 3, 4, 5), "int32")
    expected = x + np.pad(x, [(0, 0), (0, 1), (1, 0), (0, 2)], constant_values=-1)[:, 1:, :4, 2:]
    assert_identical(ops.shift_and_add(x, 1, (1, -2)), expected)


@pytest.mark.parametrize("target", FEW)
def test_every_operator_is_cut_into_boxes(rng, target):
    def loaded(x, indices, fallback):
        beyond = np.pad(x, (0, 1), constant_values=fallback)
        inside = zip(indices, x.shape, strict=True)
        return beyond[np.ix_(*(np.where((i >= 0) & (i < n), i, n) for i, n in inside))]

    for _ in range(12 if target == "simulator" else 60):
        x = sample(rng, rng.integers(0, 9, rng.integers(1, 3)), "int32")
        factors, divisors = rng.integers(-3, 4, x.ndim), rng.integers(1, 4, x.ndim)
        first, second = [], []
        for n, a, b in zip(x.shape, factors, divisors, strict=True):
            p = np.arange(n + 5)
            first.append(-(-np.minimum(np.maximum(p * a - 3, -p), np.minimum(n, 9 - p)) // b))
            second.append((p * p + a * p) % (b + 4) - (p + a) // (p + b))
        expected = loaded(x, first, 1000) - loaded(x, second, 0)
        expected += np.arange(expected.size, dtype="int32").reshape(expected.shape)
        actual = compiled(AUTHORED, target).scramble(x, factors.tolist(), divisors.tolist())
        assert_identical(actual, expected)


@pytest.mark.parametrize("target", FEW)
def test_a_users_views_and_calls(rng, target):
    ops, x = compiled(AUTHORED, target), sample(rng, (3, 4, 5), "int32")
    weights = sample(rng, (3, 5), "int32")
    assert (ops.weigh(x, weights, (2, 0)) == np.einsum("ijk,ik", x, weights) + 105).all()
    assert (ops.weigh(x, weights[0]) == x @ weights[0] + 10).all()
    expected = x.sum((0, 2)), x.sum(), x.max(0), x.transpose(2, 0, 1)
    for results, values in (
        (ops.callers(x), expected),
        (ops.middle_or_all(x, 1), (x.sum(1), x.sum())),
    ):
        for result, value in zip(results, values, strict=True):
            assert_identical(result, np.asarray(value, "int32"))
    ops.number_backwards(x, 1)
    assert_identical(x[:, ::-1], np.arange(60, dtype="int32").reshape(x.shape))


def test_solve_and_lstsq_take_a_vector(rng):
    solve = compiled("ops/linear_systems.mlir", "reference").solve
    lstsq = compiled("ops/decompositions.mlir", "reference").lstsq
    a, b = rng.random((3, 3, 3)) + 3 * np.eye(3), rng.random(6)[::-2]
    np.testing.assert_allclose(solve(a, b), np.linalg.solve(a, b[None, :, None])[..., 0])
    assert solve(a[:, :0, :0], b[:0]).shape == (3, 0)
    with pytest.raises(opsmith.LinAlgError):
        solve(np.ones((3, 3)), b)
    for columns in 0, 2, 5:
        a = rng.random((2, 3, columns))
        np.testing.assert_allclose(lstsq(a, b), np.linalg.pinv(a) @ b)
    assert lstsq(np.ones((0, 2)), b[:0]).tolist() == [0, 0]


X = np.ones((2, 3), "int32")
REFUSALS = [
    ("permute", [(1, -1)], "'order' = (1, -1) names dimension 1 twice, where 'x' has shape (2, 3)"),
    ("permute", [(1,)], "'order' must list all 2 dimension(s), got 1"),
    ("permute", [(0, 2)], "'order' must be from -2 to 1, got 2"),
    ("flip", [-3], "'axes' must be from -2 to 1, got -3"),
    ("flip", [0.5], "'axes' takes integers, got float"),
    ("roll", [(1,)], "'shifts' must be one integer or 2 of them, got 1"),
    ("roll", [-(2**63)], "the index into *shape of 'x' overflows"),
    (
        "pad",
        [(0, -1), 0],
        "must not be negative, in dimension 1, where 'before' = (0, -1), 'after'",
    ),
    ("pad", [2**62, 2**62], "*padded = before + shape + after overflows"),
    ("pad", [2**32, 0], "the element count of *padded = before + shape + after overflows"),
    ("sum", [(0, 0)], "'axis' = (0, 0) names dimension 0 twice"),
    ("reflect", [2], "2 is too wide to reflect in 2, in dimension 0"),
    ("crop", [0, (1, -1)], "*cropped = size must not be negative, got -1 in dimension 1"),
    (
        "crop",
        [(0, 1), (2, 3)],
        "dimension 1 in *shape of 'x' may run from 1 to 3, but the size is 3",
    ),
    ("weigh", [X[0], None], "'axis' must be an integer or a list of them, got None"),
    ("weigh", [X[0], 0], "'weights' has shape (3,), and 'x' has shape (2, 3)"),
]


def find(name):
    sources = {"sum": REDUCTIONS, "amax": REDUCTIONS} | dict.fromkeys(
        ["permute", "flip", "roll", "pad"], SHAPES
    )
    return compiled(sources.get(name, AUTHORED), "reference")[name]


@pytest.mark.parametrize("name,arguments,message", REFUSALS)
def test_refusals_write_nothing(name, arguments, message):
    out = np.full_like(X, 7)
    with pytest.raises(opsmith.Error, match=re.escape(message)):
        find(name)(X, *arguments, out=out)
    assert (out == 7).all()


def test_messages_show_a_tensor_as_it_was_passed():
    with pytest.raises(ValueError, match=r"no greatest element, where 'x' has shape \(0, 3\)"):
        find("amax")(X[:0], 0)
    with pytest.raises(IndexError, match=r"ids\[0, 2\]"):
        find("look_up")(np.int32([[0, 0, 5], [0, 0, 0]]), (0, 1), X[0])


@pytest.mark.parametrize(
    "name,arguments",
    [
        ("permute", {"order": (2, 0, -2)}),
        ("flip", {}),
        ("roll", {"shifts": 1}),
        ("pad", {"before": (1, 0, 2), "after": 3}),
        ("reflect", {}),
        *(("sum", {"axis": axis}) for axis in (None, -1, (), (2, 0))),
    ],
)
def test_the_description_gives_the_same_shapes(name, arguments):
    op, x = find(name), np.ones((2, 3, 4), "int32")
    given = {"x": Shaped(x.shape, "int32"), **arguments}
    (result,) = infer(name, json.loads(op._description), given, None, Arithmetic())
    assert result.shape == op(x, **arguments).shape
