"""Ragged ranges, loops, `while` and scans, on every target."""

import math

import numpy as np
import pytest
from support import ALL, assert_identical, assert_writes, compiled, sample

import opsmith


@pytest.fixture(params=ALL)
def ops(request):
    return compiled("test/python/loops.mlir", request.param)


def test_ranges_from_data(ops, rng):
    x = sample(rng, (200,), "float32")
    firsts, lasts = rng.integers(0, 201, (2, 300))
    # An empty range may lie anywhere.
    firsts[:3], lasts[:3] = [-5, 2**63 - 1, 2**62], [-5, -(2**63), -(2**62) - 9]
    sums = [x[a:b].sum() if a < b else 0 for a, b in zip(firsts, lasts, strict=True)]
    assert_writes(rng, np.float32(sums), lambda out: ops.segments(x, firsts, lasts, out=out))


@pytest.mark.parametrize(
    "ends", [(0, 5), (-1, 2), (0, 2**62), (-(2**63), 2), (-(2**63), 2**63 - 1)]
)
def test_a_range_from_data_cannot_leave_its_tensor(ops, ends):
    out = np.full(2, 7.0)
    with pytest.raises(opsmith.Error, match="dimension n of 'x'"):
        ops.segments(np.ones(4), np.array([0, ends[0]]), np.array([1, ends[1]]), out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("size", [0, 1, 2, 4, 150])
def test_triangles_and_ranges_that_end_too_soon(ops, rng, size):
    x, y = sample(rng, (size,), "int64"), sample(rng, (size + 1,), "int64")
    full = np.convolve(x, y)[:size] if size else x
    assert_identical(ops.causal_convolution(x, y), full)
    assert ops.pairs(x) == np.triu(np.outer(x, x), 1).sum()
    assert ops.interior(x) == x[1:-1].sum() + x[3:].sum()


def test_a_triangle_is_checked(ops):
    with pytest.raises(opsmith.Error, match="dimension m of 'y'"):
        ops.causal_convolution(np.ones(5), np.ones(4))


def test_a_scatter_over_ranges_from_data(ops):
    values, columns, offsets = np.arange(1, 6), np.int32([2, 0, 2, 3, 2]), np.int32([0, 2, 2, 5])
    result = ops.transposed_spmv(values, columns, offsets, np.array([1, 10, 100]), 5)
    assert result.tolist() == [2, 0, 801, 400, 0]


def test_carried_names(ops):
    numbers, following = ops.fibonacci(8)
    assert (numbers.tolist(), following) == ([0, 1, 1, 2, 3, 5, 8, 13], 21)
    assert ops.fibonacci(0)[1] == 0
    assert ops.triangle_order(3).tolist() == [[6, 0, 0], [5, 4, 0], [3, 2, 1]]


@pytest.mark.parametrize("size", [0, 1, 45])
def test_a_reversed_loop_reads_what_it_wrote(ops, rng, size):
    upper, b = np.triu(rng.random((size, size))) + 9 * np.eye(size), rng.random((5, size))
    expected = np.linalg.solve(upper, b.T).T
    np.testing.assert_allclose(ops.substitute(upper, b), expected, 1e-12, 1e-15)
    np.testing.assert_allclose(ops.substitute(upper, b, out=b), expected, 1e-12, 1e-15)


def test_time_steps(ops, rng):
    rows = [sample(rng, (70,), "float64")]
    for _ in range(6):
        rows.append(np.convolve(rows[-1], [0.5, 0, 0.5], "same"))
    assert_writes(rng, np.stack(rows), lambda out: ops.diffuse(rows[0], 6, out=out))


def test_while_under_a_condition(ops):
    steps = ops.collatz(np.array([[27, 1, 0], [-4, 6, 97]] * 30))
    assert steps.tolist() == [[111, 0, -1], [-2, 8, 118]] * 30


def test_a_store_at_a_carried_index(ops, rng):
    x = sample(rng, (9, 50), "float32")
    kept, counts = ops.compact(x)
    for row, own, count in zip(x, kept, counts, strict=True):
        assert own.tolist() == [*row[row > 0], *[0] * (50 - count)]


def test_nested_loops_over_a_private_temp(ops):
    def letters(*words):
        return np.array([list(word.encode()) for word in words] * 20, "uint8")

    distances = ops.edit_distance(letters("kitten", "sitter"), letters("sitting", "xsitter"))
    assert distances.tolist() == [3, 1] * 20


def test_a_scatter_in_a_for_keeps_counting_halves(ops):
    ids = np.ones((3, 4100), "uint8")
    ids[1, :4] = 2
    expected = np.float16([[0, 4100, 0], [0, 4096, 4], [0, 4100, 0]])
    assert_identical(ops.row_histograms(ids, 3, dtype="float16"), expected)


def test_calls_in_a_for_and_a_loop(ops, rng):
    def softmax(x):
        return np.exp(x) / np.exp(x).sum(1, keepdims=True)

    x = rng.standard_normal((7, 33))
    np.testing.assert_allclose(ops.sharpen(x, 2), softmax(3 * softmax(3 * softmax(x))), 1e-13)


def test_a_product_in_a_loop_sees_the_step_before(ops, rng):
    x, w = sample(rng, (40, 5, 48), "int32"), sample(rng, (48, 48), "int32")
    expected = x.copy()
    for t in range(1, 5):
        expected[:, t] += expected[:, t - 1] @ w
    assert_identical(ops.recurrent(x, w), expected)


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (37, 70)])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float64", "complex64"])
def test_scans(ops, rng, shape, dtype):
    x = sample(rng, shape, dtype)
    along, up = ops.running(x)
    assert_identical(along, x.cumsum(1, dtype) - x)
    assert_identical(up, x[::-1].cumsum(0, dtype)[::-1])
    flat = x.cumsum(dtype="float32" if dtype == "float16" else dtype).astype(dtype).reshape(shape)
    for op in (ops.flat_sum, ops.called_flat_sum):
        assert_identical(op(x), flat)


def test_a_scan_keeps_its_digits(ops):
    tenths = np.full(30_000, 0.1)
    assert_identical(ops.flat_sum(tenths), tenths.cumsum())
    assert ops.flat_sum(np.float32([2**24, *[1] * 1000]))[-1] == 2**24 + 1000
    assert ops.flat_sum(np.array([1, np.inf, 1])).tolist() == [1, np.inf, np.inf]


def test_a_scan_by_a_function_that_is_not_commutative(ops):
    filled, peaks = ops.fill_forward(np.int16([0, 5, 0, 0, -2, 0, 7]))
    assert (filled.tolist(), peaks.tolist()) == ([0, 5, 5, 5, -2, -2, 7], [0, 5, 5, 5, 5, 5, 7])


def test_whole_numbers_wrap_only_as_integers(ops):
    exact = [math.factorial(i) for i in range(30)]
    by_product, by_loop, wrapped = ops.factorials(np.ones(30))
    for result in (by_product, by_loop):
        np.testing.assert_allclose(result, [1 / each for each in exact], rtol=1e-14)
    assert wrapped.view("uint64").tolist() == [each % 2**64 for each in exact]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_nested_scatter_starts_only_its_own_slice(ops, dtype):
    x, around = np.arange(10, dtype=dtype).reshape(5, 2), np.full((6, 2), 9, dtype)
    ops.restart_rows(x, around[:2])
    assert around.tolist() == [[2, 1], [4, 3], *[[9, 9]] * 4]
    assert_identical(ops.scatter_backwards(x, np.array([1, 0])), x[:, ::-1])


def test_an_input_is_read_before_a_later_step_overwrites_it(ops):
    y = np.float32([1, 2, 3, 4])
    ops.copy_and_clear_ahead(y, y)
    assert y.tolist() == [1, 2, 3, 4]


def test_a_loop_under_a_false_condition_takes_no_time(ops):
    assert ops.count_if_few(np.array([2, 2**60, 4])).tolist() == [3, 0, 10]


def test_a_guarded_temp_may_be_shorter_than_its_for(ops):
    assert ops.short_temp(np.float32([1, -2, 3]), 5) == 4


@pytest.mark.parametrize("shape", [(2, 0, 3, 4), (1, 1, 1, 1), (3, 7, 5, 9), (2, 900, 13, 20)])
def test_rows_add_to_tensors_that_they_share(ops, rng, shape):
    items, m, k, n = shape
    x, g = (rng.integers(-4, 5, (items, m, size)).astype("float32") for size in (k, n))
    ids = rng.integers(0, 4, m)
    shifted = g - g.max(2, keepdims=True)
    bins = np.bincount(ids, x.sum((0, 2)), 4).astype("float32")
    expected = g.max(2), x.transpose(0, 2, 1) @ shifted, shifted.sum((0, 1)), bins
    for actual, wanted in zip(ops.shared_sums(x, g, ids), expected, strict=True):
        assert_identical(actual, wanted)
