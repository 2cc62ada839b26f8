"""What the compiler supplies around a C routine, seen from inside routines.c."""

import ctypes
import itertools
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import ROOT, assert_identical, assert_writes, compiled, placed, sample

import opsmith


class Notes:
    """The routines' counters. Reading one clears it."""

    def __init__(self, path):
        self.shared = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)

    def __getattr__(self, name):
        cell = ctypes.c_int64.in_dll(self.shared, name)
        value, cell.value = cell.value, 0
        return value


@pytest.fixture(scope="module")
def routines(tmp_path_factory):
    path = tmp_path_factory.mktemp("routines") / "libroutines.so"
    source = ROOT / "test/python/routines.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-l:libgomp.so.1", "-o", path], check=True)
    return Notes(path)


@pytest.fixture
def notes(routines):
    _ = routines.calls, routines.queries, routines.thread_bits
    return routines


@pytest.fixture(params=["reference", "native"])
def ops(request, routines):
    return compiled("test/python/externs.mlir", request.param)


def product(a, x):
    return (a * x[..., None, :]).sum(-1)


def test_a_routine_is_called_if_it_has_something_to_write(ops, notes):
    for batch, m, n in itertools.product([0, 3], repeat=3):
        y = ops.multiply(np.ones((batch, m, n)), np.ones(n), out=np.full((batch, m), 9.0))
        assert_identical(y, np.full((batch, m), float(n)))
        assert notes.calls == (batch if m else 0)


def test_an_empty_operand_has_an_address_and_a_leading_dimension(ops, notes):
    ops.multiply(torch.ones(3, 0, dtype=torch.float64), torch.ones(0, dtype=torch.float64))
    assert notes.last_address != 0 and notes.last_leading == 1
    # zlib answers NULL with its own starting value, which is 1.
    assert ops.adler32(torch.ones(0, dtype=torch.uint8), out=np.zeros((), "uint64")) == 5


def test_a_serial_routine_is_never_in_two_calls_at_once(ops):
    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(lambda _: ops.crowd(), range(20))) == 1


def test_a_system_of_one_equation(ops):
    none = np.ones(0)
    assert ops.tridiagonal(none, np.array([2.0]), none, np.array([6.0])).tolist() == [3]


@pytest.mark.parametrize("n,calls", [(0, 0), (1, 0), (2, 1)])
def test_skip_if_leaves_zeros(ops, notes, n, calls):
    a, x = np.ones((3, n)), np.ones(n)
    for call in (
        lambda out: ops.multiply_unless_short(a, x, 2, out=out),
        lambda out: ops.call_unless_short(x, a, out=out),
    ):
        assert call(np.full(3, 9.0)).tolist() == [n * calls] * 3
        assert notes.calls == calls


def test_a_called_routine_gives_what_a_host_would_get(ops, notes):
    assert ops.multiply_over_sevens(np.ones((3, 2, 4, 0)), np.ones(0)).max() == 0
    assert notes.calls == 6
    assert_identical(
        ops.multiply_over_sevens(np.ones((3, 2, 4, 5)), np.ones(5)), np.full((3, 2, 4), 10.0)
    )
    assert notes.calls == 6


def test_any_layout_and_batch(rng, ops):
    for batches in [
        ((), ()),
        ((5,), ()),
        ((2, 1, 3), (4, 1)),
        ((1, 900, 1), (1,)),
        ((700, 2), (2,)),
    ] * 8:
        m, n = rng.integers(1, 9, 2)
        a = sample(rng, (*batches[0], m, n), "float64")
        x = placed(rng, rng.integers(0, 9, (*batches[1], n)).astype("float64"))[0]
        assert_writes(rng, 3 * product(a, x), lambda out: ops.multiply(a, x, 3, out=out))


def test_a_tensor_that_fits_is_not_copied(ops, notes):
    whole, x = np.ones((6, 10)), np.ones(4)
    ops.multiply(whole[1::2, 3:7], x)
    assert (notes.last_address, notes.last_leading) == (whole[1:, 3:].ctypes.data, 20)
    misaligned = np.zeros(97, "uint8")[1:].view("float64").reshape(3, 4)
    for a in (
        whole[:, :8:2],
        whole[::-1, :4],
        whole.T[:, :4],
        np.broadcast_to(x, (3, 4)),
        misaligned,
    ):
        ops.multiply(a, x)
        assert notes.last_address != a.ctypes.data and notes.last_leading == 4


def test_the_rows_of_a_copy_avoid_the_same_cache_sets(rng, ops, notes):
    a = rng.integers(-9, 9, (3, 128, 5)).astype("float64").swapaxes(1, 2)
    assert_identical(ops.multiply(a, np.ones(128)), a.sum(-1))
    assert notes.last_leading == 136


def test_an_input_may_be_the_output(rng, ops):
    a, x = sample(rng, (4, 6, 6), "float64"), np.ones((4, 6))
    assert_identical(ops.multiply(a, x, out=x), a.sum(-1))


def test_items_of_any_rank_in_column_major_order(rng, ops, notes):
    positions = np.arange(24).reshape(4, 3, 2).T - 3
    for _ in range(10):
        x = sample(rng, (5, 2, 3, 4), "int16")
        expected = (x + positions).astype("int16")
        ops.number_in_place(x)
        assert_identical(x, expected)
    x = np.zeros((2, 3, 4), "int16", order="F")
    ops.number_in_place(x)
    assert notes.last_address == x.ctypes.data


@pytest.mark.parametrize("m,n", [(3, 5), (5, 3), (4, 4), (0, 2)])
def test_into_pads_and_cuts(rng, ops, m, n):
    x = sample(rng, (7, m), "int16")
    expected = np.pad(x, [(0, 0), (0, n)])[:, :n] + np.arange(n, dtype="int16") + m
    assert_writes(rng, expected, lambda out: ops.number_resized(x, n, out=out))


def test_the_status_names_the_first_failing_item(ops):
    x = np.ones((50, 400, 3))
    x[20, 7, 0], x[20, 399, 0], x[49, 0, 0] = -4, -5, -6
    with pytest.raises(ValueError) as failure:
        ops.multiply(np.ones((2, 3)), x)
    message = "multiply: x starts {below} 0, in batch item [20, 7] (multiply gave status -4)"
    assert str(failure.value) == message


def test_a_status_counts_though_the_output_is_unused(ops):
    with pytest.raises(opsmith.CheckError, match="status -2"):
        ops.only_fail(np.array([-2.0]))


def test_a_failure_counts_as_a_write(ops):
    out = torch.zeros(1, dtype=torch.float64)
    with pytest.raises(opsmith.Error, match=r"0 \(multiply gave status -1\)"):
        ops.multiply(np.ones((1, 1)), -np.ones(1), out=out)
    assert out._version == 1


def test_sizes_must_fit_the_integers(ops, notes):
    wide = np.broadcast_to(1.0, (1, 2**31))
    with pytest.raises(
        ValueError, match="n is 2147483648, which does not fit the int32 of multiply"
    ):
        ops.multiply(wide, wide[0])
    with pytest.raises(ValueError, match="m is 128, which does not fit the int8 of number"):
        ops.number_resized(np.zeros(128, "int16"), 1)
    assert ops.number_resized(np.zeros(127, "int16"), 1) == 127 and notes.calls == 1


def test_batches_must_agree(ops):
    with pytest.raises(ValueError, match=r"batch of 'a' is \(3,\), and that of .* is \(4,\)"):
        ops.mismatched(np.ones((3, 2, 2)), np.ones(2), 4)


def test_the_workspace_is_asked_for_once(ops, notes):
    assert ops.inspect(100).tolist() == [100, ord("n"), 3]
    assert (notes.queries, notes.calls) == (1, 1)
    assert ops.inspect(100, 200).tolist() == [200, ord("y"), 3]
    # A float32 cannot hold this count, and rounds it down.
    assert 2**24 + 1 <= ops.inspect(2**24 + 1)[0] <= 2**24 + 4
    with pytest.raises(ValueError, match="the length of a workspace would be -5"):
        ops.inspect(-5)
    with pytest.raises(ValueError, match="least must not be negative"):
        ops.inspect(1, -1)
    with pytest.raises(MemoryError):
        ops.inspect(2**58)


def test_each_item_gets_fresh_numbers(ops):
    assert set(ops.take_numbers(500)) == {5}


def test_who_gets_the_threads(ops, notes):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        small, large = np.ones((4000, 32, 32)), np.ones((8, 256, 256))
        for _ in range(5):
            ops.multiply_with_own_threads(small, np.ones(32))
        assert notes.thread_bits == 0b11
        ops.multiply_in_turn(small, np.ones(32))
        assert notes.thread_bits == 1
        ops.multiply_with_own_threads(large, np.ones(256))
        assert (notes.thread_bits, notes.last_team) == (1, 2)
        ops.multiply_with_own_threads(small[0], np.ones(32))
        assert (notes.last_team, torch.get_num_threads()) == (1, 2)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_symbol_for_each_dtype(ops, dtype):
    assert_identical(ops.cbrt(np.ones(1, dtype)), np.array(2, dtype))


def test_a_missing_routine_is_refused_before_any_write(ops):
    x = np.ones(3, "float32")
    with pytest.raises(OSError, match="no routine 'absent' in libm.so.6"):
        ops.no_routine(x)
    with pytest.raises(OSError, match=r"cannot load lib absent; \$HOME.so"):
        ops.no_library(x)
    assert x.min() == 1 and ops.no_library(x[:0]) is None
