"""Values from the CPU's fast paths for loops, stencils, records and scatters.

Sizes lie around the vector lengths and the tile sizes. Sums are exact in any order.
"""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view as windows
from support import CPUS, assert_identical, assert_writes, compiled, layouts, numbers, placed

LENGTHS = [1, 3, 7, 8, 9, 15, 17, 31, 32, 33, 67, 131]
pytestmark = pytest.mark.parametrize(
    ("ops", "threads"), [*zip(CPUS, [1, 2, 2], strict=True), (CPUS[1], 1)], indirect=True
)


@pytest.fixture
def ops(request, threads):
    return compiled("test/python/fast_paths.mlir", request.param)


def shifted(x, down, right, fill=0):
    """`x[i + down, j + right] else fill`"""
    h, w = x.shape
    return np.pad(x, 2, constant_values=fill)[2 + down : 2 + down + h, 2 + right : 2 + right + w]


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_recurrence_in_each_row(rng, ops, dtype):
    for m, n in [*itertools.product(LENGTHS, [0, 1, 5, 37]), (1009, 131)]:
        x, gain = numbers(rng, (m, n), dtype), rng.integers(-1, 2, m).astype(dtype)
        expected, state = np.empty_like(x), np.zeros_like(gain)
        for t in range(n):
            expected[:, t] = state = x[:, t] - gain * state
        for given in layouts(rng, x):
            out, last = placed(rng, np.ones_like(x))[0], placed(rng, np.ones_like(gain))[0]
            ops.recurrence(given, placed(rng, gain)[0], out=(out, last))
            assert_identical(out, expected)
            assert_identical(last, state)


def test_lanes_leave_a_while_at_different_times(rng, ops):
    for shape in [*[(n,) for n in LENGTHS], (5, 33), (33, 2), (50021,)]:
        # A lane that is done holds a divisor of 0.
        a, b = rng.integers(0, 1000, (2, *shape), "int32") * (rng.random((2, *shape)) < 0.9)
        x = rng.choice(np.float32([0, 1, 3, 77, 4096, np.nan, np.inf, -5]), shape)
        counts = sum((x > 2.0**k).astype("int32") for k in range(20))
        for given in layouts(rng, a):
            assert_identical(ops.gcd(given, placed(rng, b)[0]), np.gcd(a, b))
        for given in layouts(rng, x):
            actual, left = ops.halvings(given)
            assert_identical(actual, counts)
            assert_identical(left, np.ldexp(x, -counts))


def test_a_loop_whose_length_is_loaded(rng, ops):
    for m, n in itertools.product(LENGTHS, [1, 6, 41]):
        x, lengths = numbers(rng, (m, n), "int32"), rng.integers(-1, n + 2, m)
        expected = np.ones(m, "int32")
        for t in range(n):
            expected = np.where(t < lengths, 3 * expected + x[:, t], expected)
        for given in layouts(rng, x):
            assert_identical(ops.prefix_horner(given, placed(rng, lengths)[0]), expected)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_each_lane_has_its_own_temp(rng, ops, dtype):
    for m, n in [*itertools.product(LENGTHS, [1, 2, 9]), (2003, 13), (35, 300)]:
        x = rng.integers(0, 256, (m, n)).astype(dtype)
        for given in layouts(rng, x):
            assert_identical(ops.sort_rows(given), np.sort(x))
            assert_identical(ops.sort_rows(given, out=given), np.sort(x))


def test_windows_with_borders(rng, ops):
    shapes = [(1, 1, 1, 1), (2, 3, 5, 7), (1, 2, 9, 33), (1, 17, 6, 5), (2, 33, 3, 17)]
    for shape, k, stride in itertools.product([*shapes, (2, 9, 37, 131)], [1, 3, 5], [1, 2, 3]):
        x, taps = numbers(rng, shape, "float32"), numbers(rng, (shape[1], k, k), "float32")
        padded = np.pad(x, [(0, 0)] * 2 + [(k // 2, k // 2)] * 2)
        seen = windows(padded, (k, k), (2, 3))[:, :, ::stride, ::stride]
        expected = np.einsum("ecijab,cab->ecij", seen, taps)
        for given in layouts(rng, x):
            assert_identical(ops.depthwise(given, placed(rng, taps)[0], stride), expected)
        last = np.ones_like(expected.transpose(0, 2, 3, 1), order="C").transpose(0, 3, 1, 2)
        assert_identical(ops.depthwise(layouts(rng, x)[2], taps, stride, out=last), expected)
        same = np.broadcast_to(x[:1, :1, :, :1], shape)
        assert_identical(ops.depthwise(same, taps, stride), ops.depthwise(+same, taps, stride))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_maximum_over_a_window(rng, ops, dtype):
    for h, w, k in itertools.product([1, 4, 35], LENGTHS, [1, 2, 4]):
        x = numbers(rng, (h, w), dtype)
        if dtype == "float32":
            x[rng.integers(h), rng.integers(w)] = np.nan
        expected = windows(np.pad(x, (1, k)), (k, k))[:h, :w].max((2, 3))
        for given in layouts(rng, x):
            assert_identical(ops.dilate(given, k), expected)


# The last four are cut into several tiles: by rows, and a long row by columns too.
IMAGES = [(1, 1), (2, 3), (3, 17), (33, 9), (401, 509), (4099, 37), (19, 20011), (1, 140009)]


@pytest.mark.parametrize("shape", IMAGES, ids=str)
def test_a_chain_of_stencils(rng, ops, shape):
    x = numbers(rng, shape, "float32")
    a = shifted(x, 0, -1) + 2 * x - shifted(x, 0, 1)
    b = shifted(a, -1, 0, 1) + a * 3 + shifted(a, 2, 1, 2)
    expected = shifted(b, -1, -2) - shifted(b, 1, 0, 3) + a + b
    for given in layouts(rng, x):
        assert_writes(rng, expected, lambda out, given=given: ops.stencil_chain(given, out=out))
    t = shifted(x, 0, -1) + 2 * x + shifted(x, 0, 1)
    assert_identical(ops.shrink(x), (shifted(t, -1, 0) + t + shifted(t, 1, 0))[::2, ::2])
    # A tile must not read what an earlier one has overwritten.
    for view in (lambda y: y, lambda y: y[::-1]):
        y = x.copy()
        assert_identical(ops.stencil_chain(y, out=view(y)), expected)
    t = shifted(x, -1, 0) + x + shifted(x, 1, 0)
    ops.smooth_in_place(x)
    assert_identical(x, shifted(t, -1, 0) + shifted(t, 0, 1) + shifted(t, 1, 0))


def test_a_halo_whose_length_is_an_argument(rng, ops):
    for shape, k in itertools.product([(1, 40, 40), (3, 307, 401), (67, 41, 43)], [1, 2, 7, 40]):
        x = numbers(rng, shape, "float32")
        expected = windows(windows(x, k, 2).sum(-1), k, 1).sum(-1)
        assert_identical(ops.box_blur(placed(rng, x)[0], k), expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_pixels_of_three_and_four_channels(rng, ops, dtype):
    for h, w in [*itertools.product([1, 3], [*LENGTHS, 63, 65]), (211, 307)]:
        x, m = numbers(rng, (h, w, 4), dtype), numbers(rng, (3, 3), dtype)
        rgb = x[..., :3]
        for given in [*layouts(rng, rgb), rgb, placed(rng, rgb[..., ::-1], True)[0][..., ::-1]]:
            assert_writes(rng, rgb @ m.T, lambda out, x=given, m=m: ops.mix_colors(x, m, out=out))
            assert_identical(ops.gray(given), rgb @ np.array([1, 2, 3], dtype))
            assert_identical(ops.green(given), x[..., 1] + shifted(x[..., 0], 0, 1, 1))
        for given in layouts(rng, x):
            ops.swizzle(given)
            assert_identical(given, x[..., [2, 1, 0, 3]] + np.array([0, 0, 0, 1], dtype))
        expected = np.concatenate([rgb @ m.T, x[..., 3:]], -1)
        ops.mix_colors(rgb, m, out=rgb)
        assert_identical(x, expected)


def test_values_from_a_table(rng, ops):
    for m, n in itertools.product([0, 1, 5, 301], [0, 1, 9, 33, 257]):
        x = placed(rng, numbers(rng, (13, 47), "float32"))[0]
        rows, columns = np.arange(m) * 13 // max(m, 1), np.arange(n) * 47 // max(n, 1)
        expected = x[rows][:, columns]
        assert_identical(ops.resize(x, m, n), expected)
        wave = expected * np.cos(np.arange(n) / 8) + np.sin(np.arange(m) / 8)[:, None]
        np.testing.assert_allclose(ops.modulate(placed(rng, expected)[0], 1 / 8), wave, 0, 1e-6)


def test_a_float32_histogram_counts_past_two_to_the_24(ops):
    counts = ops.histogram(np.broadcast_to(np.uint8(7), 2**24 + 2**20))
    assert counts.tolist() == [0] * 7 + [2**24 + 2**20] + [0] * 248


@pytest.mark.parametrize("n", [0, 1, 2**15 - 1, 2**16 + 1, 300007])
def test_long_scatters_into_a_small_target(rng, ops, n):
    pixels = rng.integers(0, 256, n, "uint8")
    expected = np.bincount(pixels, minlength=256).astype("float32")
    assert_identical(ops.histogram(placed(rng, pixels)[0]), expected)
    for k in [1, 37, 5003]:
        ids, x = rng.integers(0, k, n, "int32"), numbers(rng, n, "float32") - 3
        for op, ufunc in [(ops.add_to_bins, np.add), (ops.peak_of_bins, np.maximum)]:
            bins = placed(rng, numbers(rng, k, "float32") - 3)[0]
            expected = bins.copy()
            ufunc.at(expected, ids, x)
            op(bins, placed(rng, ids)[0], placed(rng, x)[0])
            assert_identical(bins, expected)
        expected[ids] = x
        ops.last_of_bins(bins, ids, x)
        assert_identical(bins, expected)


def test_a_long_scatter_keeps_untouched_bins_and_names_the_first_bad_index(ops):
    ids, x = np.zeros(200003, "int32"), np.ones(200003, "float32")
    bins = np.float32([1, -0.0, np.inf])
    ops.add_to_bins(bins, ids, x)
    assert str(bins.tolist()) == "[200004.0, -0.0, inf]"
    ids[[70001, 190001]] = 55, 66
    with pytest.raises(IndexError, match="55"):
        ops.add_to_bins(bins, ids, x)
