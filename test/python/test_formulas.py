"""Formulas give NumPy's results on every target."""

import subprocess

import numpy as np
import pytest
from support import ALL, OPSMITH, assert_identical, assert_writes, compiled, sample

import opsmith


@pytest.fixture(params=ALL)
def ops(request):
    return compiled("test/python/formulas.mlir", request.param)


def test_operators_bind_as_in_python(ops, rng):
    u, v = rng.integers(-9, 10, (2, 70))
    v[v == 0] = 4
    columns = [
        u - v - 3 + u * -v,
        -(u**2) + 512,
        u | (v ^ (5 & ((u + 1) << 2))),
        ~u >> 1,
        u // v * 3 + u % 5 - v % -3,
        np.where((u > -2) & (u <= v), 1, np.where(u != 3, 2, 3)),
        ~(u > 0) | ((v > 0) & (u == -1)),
        np.minimum(np.minimum(u, v), 2) + abs(u - v),
    ]
    assert_identical(ops.precedence(u, v), np.stack(columns, 1))


def test_numbers_and_commas_as_people_type_them(ops):
    x = np.arange(5.0) ** 2
    assert_identical(ops.as_typed(x), (x[1:] - x[:0:-1]) / 2 + 1.25)
    for size in (3, 13):
        with pytest.raises(opsmith.Error, match="unlucky"):
            ops.as_typed(np.ones(size))


def test_a_formula_of_numbers_takes_the_dtype_that_it_meets(ops):
    same, wide, whole = ops.waits(np.ones(9, "float32"))
    third, places = 1 / 3 + 9 / 7, np.arange(9)
    assert same[0] == np.float32(1 / 3) + np.float32(9) / np.float32(7)
    assert wide[0] == third
    assert whole.tolist() == ((third * places).astype(int) + (1 << places % 4)).tolist()


def test_a_narrow_integer_is_wide_beside_an_index(ops):
    x = np.arange(800).astype("int8")
    picked, fits = ops.wide_subscript(x, np.uint8([3, 255, 100]))
    assert picked.tolist() == x[[10, 766, 301]].tolist() and fits.all()


def test_a_root_is_real_beside_a_complex_number(ops):
    np.testing.assert_allclose(ops.root_two(np.array([1 + 2j])), [2**0.5 * (1 + 2j)], 1e-15)


@pytest.mark.parametrize("size", [0, 1, 300])
def test_names_outside_any_statement(ops, size):
    x = np.full(size, 2.0)
    shares, total = ops.shares(x)
    assert_identical(shares, x / max(x.sum(), 1) + 2)
    assert total == x.sum()
    ops.shift_in_place(y := np.arange(size))
    assert_identical(y, np.arange(size) + size - 1)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 90])
def test_a_condition_guards_its_loads(ops, rng, size):
    x = sample(rng, (size,), "float32")
    expected = [
        x[i - 2] if i >= 2 and x[i - 2] > 0 else x[i + 1] if i < size - 1 else 7
        for i in range(size)
    ]
    assert_identical(ops.guarded(x, 2), np.float32(expected))


def test_a_guarded_index_is_checked_exactly(ops):
    x = np.float32([-1, 1, 1, 1])
    assert ops.guarded(x, 3).tolist() == [1, 1, 1, -1]
    with pytest.raises(opsmith.Error, match="index into dimension n of 'x'"):
        ops.guarded(x, 4, out=(out := np.full(4, 5, "float32")))
    assert (out == 5).all()
    assert ops.every_third(np.arange(1, 5), 9).tolist() == [0, 0, 0, 1, 0, 0, 4, 0, 0]
    with pytest.raises(opsmith.Error, match="index into dimension m of 'x'"):
        ops.every_third(np.arange(1, 5), 10)


def test_a_condition_on_data_guards_a_loaded_index(ops):
    table = np.arange(1, 4)
    assert ops.padded_lookup(table, np.int32([2, -1, 0, -99])).tolist() == [3, 0, 1, 0]
    with pytest.raises(opsmith.Error, match="'table'"):
        ops.padded_lookup(table, np.int32([2, -1, 3]))


@pytest.mark.parametrize("size", [0, 1, 37])
def test_what_is_not_written_is_zero(ops, rng, size):
    x = sample(rng, (size, size), "float32")
    assert_writes(rng, np.tril(x), lambda out: ops.lower(x, out=out))
    spaced = np.zeros(3 * size, "int64")
    spaced[1::3] = 2 * np.arange(size)
    assert_writes(rng, spaced, lambda out: ops.interleave(*[np.arange(size)] * 2, out=out))


def test_partial_writes_in_place(ops, rng):
    x, pairs = sample(rng, (40, 40), "float32"), sample(rng, (70, 2), "int16")
    lower, swapped = np.tril(x), pairs[:, ::-1].copy()
    ops.lower(x, out=x)
    ops.swap_columns(pairs, out=pairs)
    assert_identical(x, lower)
    assert_identical(pairs, swapped)


@pytest.mark.parametrize("shape", [(7,), (3, 0), (2, 3, 19)])
def test_an_axis_over_a_pack_is_its_row_major_position(ops, rng, shape):
    x, table = sample(rng, shape, "int32", dense=False), np.int32([100, 200, 300, 400])
    places = np.arange(x.size, dtype="int32").reshape(shape)
    for op in (ops.positions, ops.called_positions):
        assert_writes(rng, x + places + table[places % 4], lambda out: op(x, table, out=out))  # noqa: B023


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_tables(ops, rng, dtype):
    x, weights = sample(rng, (6, 21), dtype), np.array([[1, 2, 1], [0, 4, 0], [3, 0, 5]], dtype)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 1), (3, 3))
    filtered, taps = ops.stencil(x, 2)
    assert_identical(filtered, (4 + (windows * weights).sum((2, 3))).astype(dtype))
    assert_identical(taps, weights[2])
    with pytest.raises(opsmith.Error, match="'table' may run from 3"):
        ops.stencil(x, 3)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_places_counts_and_filters(ops, rng, dtype):
    x = rng.integers(-2, 3, (9, 75)).astype(dtype)
    if x.dtype.kind == "f":
        x[2, [41, 67]], x[3] = np.nan, -np.inf
    counts, flags, sums = ops.summaries(x)
    odd = 2 * x[:, 1::2].argmax(1) + 1
    assert_identical(counts, np.stack([x.argmax(1), x.argmin(1), (x > 1).sum(1), odd], 1))
    assert_identical(flags, np.stack([(x > 1).any(1), (x > -2).all(1)], 1))
    assert_identical(sums, x[:, :-1].sum(1).astype(dtype))


def test_reductions_of_nothing(ops):
    counts, flags, sums = ops.summaries(np.ones((1, 0), "float32"))
    assert (counts.tolist(), flags.tolist(), sums[0]) == ([[-1, -1, 0, -1]], [[False, True]], 0)


def test_a_function_as_a_combiner(ops, rng):
    x = rng.standard_normal((3, 500)) * 30
    np.testing.assert_allclose(ops.log_sum_exp(x), np.logaddexp.reduce(x, 1), 1e-13)


def test_formulas_among_explicit_ops(ops):
    assert ops.mixed(np.float32([1, 2, 3]), 2).tolist() == [8.5, 14.5, 24.5]


def test_philox_gives_its_published_words(ops):
    assert ops.words(0, 0).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_scatter_with_a_filter(ops):
    assert ops.positive_bins(np.int32([1, -5, 2, 0, 2]), 4).tolist() == [0, -1, -2, 0]


def test_functions_of_an_earlier_file(tmp_path):
    first, second = tmp_path / "first.mlir", tmp_path / "second.mlir"
    first.write_text("// opsmith.func @twice(%x) = 0\nopsmith.func @twice(%x) = %x + %x")
    second.write_bytes(
        b"\xef\xbb\xbfopsmith.def @f(%x: f32[]) -> (%y: f32[]) {\r\n\t%y[] = @twice(%x[])\r\n}"
    )
    library = build_from(tmp_path / "libf.so", first, second)
    assert library.f(np.array(3, "float32")) == 6


def build_from(path, *sources):
    subprocess.run([OPSMITH, "compile", *sources, "-O0", "-o", path], check=True)
    return opsmith.load(path)
