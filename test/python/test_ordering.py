"""A loop gives what it would give in order, whatever the compiler makes of it."""

import numpy as np
import pytest
from support import ALL, assert_identical, compiled

import opsmith
from opsmith.lang import Float, Integer, argmax, argmin, boolean, empty, i32, i64, sizes, zeros

T, Whole = Float("T"), Integer("Whole")
m, n = sizes("m n")
HUGE = 10**15


@pytest.fixture(params=ALL)
def ops(request):
    return compiled("test/python/ordering.mlir", request.param)


def floats(*values):
    return np.float32(values)


def test_a_scatter_starts_its_whole_target_again(ops):
    assert ops.restarted(np.ones((2, 2), "f4")).tolist() == [7, 7, 8, 8]


def test_a_load_that_data_skips_is_not_refused(ops):
    y, total = ops.guarded_by_data(floats(1, 1, -1), floats(5, 6))
    assert (y.tolist(), total) == ([2, 2, -2], 11)


def test_a_skipped_loop_takes_no_time_and_no_memory(ops):
    assert ops.skipped(floats(1), HUGE) == 1
    y, total = ops.skipped_exchange(floats(4, 5), HUGE)
    assert (y.tolist(), total) == ([1, 1], 0)
    y, total = ops.skipped_exchange(floats(4, 5), 1)
    assert (y.tolist(), total) == ([4, 1], 1)


def test_a_short_range_far_from_zero(ops):
    y, total = ops.last_three(floats(1), HUGE)
    np.testing.assert_allclose([*y, 2 * total], [*(v := 2 * np.exp([-1, -2, -3])), v.sum()], 1e-6)


def test_an_update_still_checks_its_load(ops):
    with pytest.raises(IndexError):
        ops.read_unguarded(floats(1), np.array([9]))


def test_adding_zero_clears_the_sign_of_zero(ops):
    assert not np.signbit(ops.zero_plus_max(floats([-0.0]))).any()


def test_indices_that_wrap_keep_their_order(ops):
    assert ops.wrapping_step(floats(1, 2, 3, 4, 5), np.array([2**62]))[0] == 1


def test_shared_scatters_over_ranges_that_start_late(ops):
    x = np.arange(30, dtype="f4").reshape(5, 6)
    y, z = np.zeros(16, "f4"), np.zeros(6, "f4")
    for i, j in np.ndindex(5, 6):
        y[2 * i + j] += x[i, j] * (i >= 1 and j >= 2)
        z[min(j + 1, 5)] += x[i, j] * (i >= 2 and j >= 1)
    for result, expected in zip(ops.offset_windows(x), (y, z), strict=True):
        assert_identical(result, expected)


def test_a_loop_in_a_branch_gives_an_index(ops):
    assert ops.index_after_branch(floats(1, 2, 0)).tolist() == [0, 5, 0]
    assert ops.index_after_branch(floats(0, 2, 0)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_term_that_an_if_skips_never_reaches_its_sum(ops, rng, dtype):
    x, w = (rng.integers(1, 5, shape).astype(dtype) for shape in [(20, 70), (18, 20, 3)])
    if dtype == "float32":
        w[2, 5, 0], w[7, 0, 2] = np.inf, np.nan
    expected = (w[:, :, 1, None] * x).sum(1, dtype)
    expected[:, 1:] += (w[:, :, 0, None] * x[:, :-1]).sum(1, dtype)
    expected[:, :-1] += (w[:, :, 2, None] * x[:, 1:]).sum(1, dtype)
    np.testing.assert_array_equal(ops.padded_by_if(x, w), expected)
    assert np.isfinite(expected[[2, 7], [0, -1]]).all()


def test_an_if_that_tests_one_end_of_a_range(ops):
    y, z = ops.neighbours_by_if(floats(-0.0, 2, 4), 1)
    assert (y.tolist(), z.tolist(), np.signbit(z[0])) == ([2, 4, 2], [0, 2, 6], True)
    with pytest.raises(IndexError):
        ops.neighbours_by_if(floats(1, 2, 4), -1)


def test_a_search_and_a_scatter_in_one_loop(ops, rng):
    x, centers = (rng.integers(0, 50, (rows, 9)).astype("f4") for rows in (300, 7))
    expected = np.zeros_like(centers)
    np.add.at(expected, abs(x[:, None] - centers).sum(2).argmin(1), x)
    assert_identical(ops.nearest_sums(x, centers), expected)


def test_a_loop_that_nothing_uses():
    @opsmith.op
    def idle(x: T[n], ids: i32[m]):
        total = 0
        for i in range(m):
            total += x[ids[i]] + zeros(T[n])[0]
        return x.copy()

    assert idle(floats(3), np.int32([0])).tolist() == [3]


def test_a_negative_index_that_is_never_used():
    @opsmith.op
    def least_before(x: T[n]):
        out = empty(T[n])
        for i in range(n):
            out[i] = min(x[j - 1] if j > i else x[j] for j in range(n))
        return out

    assert least_before(floats(3, 2, 1)).tolist() == [2, 2, 1]


@pytest.mark.parametrize("find", [argmin, argmax])
def test_the_place_of_an_extreme_in_a_range_from_data(find):
    @opsmith.op
    def places(x: T[n], ends: i32[m]):
        out = zeros(i64[m])
        for i in range(m):
            if ends[i] == 0:
                break
            out[i] = find(x[j] for j in range(ends[i]))
        return out

    x, ends = floats(2, 1, 1, 4, 4, np.nan, 0, np.nan), np.int32([1, 3, 5, 8, 0])
    expected = [getattr(np, find.__name__)(x[:end]) for end in ends[:-1]]
    assert places(x, ends).tolist() == [*expected, 0]


def test_the_place_of_an_extreme_in_a_pack_or_a_tuple():
    (shape,) = sizes("*shape")

    @opsmith.op
    def places(x: T[shape], y: T[3]):
        return argmax(x[p] for p in range(shape)), argmin((y[0], y[1], y[2]))

    assert places(floats([1, 5], [7, 7]).T, floats(2, 1, 1)) == (1, 1)


def test_an_integer_is_compared_with_an_element_at_a_loaded_index():
    @opsmith.op
    def latest(x: Whole[m], ids: i32[n]):
        out = x.copy()
        for i in range(n):
            if i > out[ids[i]]:
                out[ids[i]] = i
        return out

    assert latest(np.uint64([0, 2**63]), np.int32([0, 1, 0])).tolist() == [2, 2**63]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
@pytest.mark.parametrize("k", [-1, 0, 300, 2**62])
def test_any_integer_is_compared_by_its_value(dtype, k):
    @opsmith.op
    def compared(x: Whole[n], k: int):
        out = empty(boolean[n, 5])
        for i in range(n):
            out[i, 0], out[i, 1], out[i, 2] = x[i] > k, k >= x[i], x[i] == k
            out[i, 3], out[i, 4] = x[i] != -1, x[i] < 300
        return out

    values = [np.iinfo(dtype).min, 0, 44, np.iinfo(dtype).max]
    expected = [[x > k, k >= x, x == k, x != -1, x < 300] for x in values]
    assert compared(np.array(values, dtype), k).tolist() == expected
