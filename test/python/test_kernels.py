"""Which form of a kernel a call gets, and that each is right at its edges."""

import mmap

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from simulator import Simulated, control
from support import GPUS, WIDTHS, assert_identical, assert_writes, compiled, numbers, sample

import opsmith

basic = compiled("ops/basic.mlir", "simulator")
tutorial = compiled("examples/tutorial.mlir", "simulator")


def aligned(count, dtype):
    return np.frombuffer(mmap.mmap(-1, count * np.dtype(dtype).itemsize), dtype)


@pytest.mark.parametrize("dtype", WIDTHS[:-1])
def test_sixteen_bytes_at_a_time_exactly_when_all_is_aligned(rng, dtype):
    width = np.dtype(dtype).itemsize
    lanes, values = 16 // width, numbers(rng, (3, 1000), dtype)
    for to, source, pitch, count, widest in [
        (0, 0, 1024, 1000, 16),
        (lanes, 2 * lanes, 1024, 999, 16),
        (1, 0, 1024, 1000, width),
        (0, lanes - 1, 1024, 1000, width),
        (0, 0, 1025, 1000, width),
    ]:
        dst = aligned(4000, dtype)[to:][: 3 * pitch].reshape(3, pitch)
        src = aligned(4000, dtype)[source:][:3072].reshape(3, 1024)[:, :count]
        src[...] = values[:, :count]
        basic.copy(dst[:, :count], src)
        assert control.widest_access == widest
        assert_identical(dst[:, :count], src)
        assert not dst[:, count:].any()


def test_a_complex_number_may_be_aligned_only_to_its_parts(rng):
    src = aligned(201, "float64")[1:].view("complex128")
    src[...] = numbers(rng, 100, "complex128")
    assert_writes(rng, src, lambda out: basic.copy(out, src))
    assert control.widest_access == 8


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("target", GPUS)
def test_transposes_go_through_tiles(rng, target, dtype):
    library = compiled("ops/basic.mlir", target)
    for shape in [(32, 32), (33, 65), (97, 127), (40, 2, 3, 37), (200, 33)]:
        for step in (1, -1):
            src, dst = numbers(rng, shape, dtype)[..., ::step].T, np.ones(shape[::-1], dtype)
            library.copy(dst, src)
            assert control.form.startswith("tiled")
            assert_identical(dst, src)


def test_each_operand_is_turned_on_its_own(rng):
    larger = compiled("test/python/authored.mlir", "simulator").larger
    for _ in range(30):
        a, b = (sample(rng, (45, 3, 70), "float32", dense=False) for _ in range(2))
        out = np.empty(a.shape, "float32"), np.empty(a.shape, "bool")
        larger(a, b, out=out)
        assert_identical(out[0], np.maximum(a, b))
        assert_identical(out[1], a > b)


def test_a_guarded_read_is_tiled_too(rng):
    x = numbers(rng, (20, 30, 40), "float32").transpose(2, 0, 1)
    padded = tutorial.pad(x, (1, 3), 9)
    assert control.form == "tiled_32"
    assert_identical(padded, np.pad(x, [(0, 0), (1, 1), (3, 3)], constant_values=9))


def test_more_axes_than_a_table_holds_take_more_launches(rng):
    src = numbers(rng, [2] * 10 + [3], "int32").T
    dst, before = np.empty(src.shape, "int32"), control.launches
    basic.copy(dst, src)
    assert control.launches - before == 8
    assert_identical(dst, src)


@pytest.fixture(scope="module")
def sparse():
    """Only the pages that are touched take memory."""
    return aligned(2**33 + 2**12, "uint8")


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "stride,bits", [(2**30, 32), (2**31 - 32, 32), (2**31, 64), (2**32 - 8, 64), (2**32, 64)]
)
def test_the_width_follows_the_bytes_that_offsets_span(sparse, dtype, sign, stride, bits):
    width = np.dtype(dtype).itemsize
    far = as_strided(sparse[2**32 :].view(dtype), (2, 2), (sign * stride, width))
    far[...] = 0
    values = np.array([[1, 2], [3, 4]], dtype)
    basic.copy(far, values)
    assert control.form == f"flat_{bits}"
    assert_identical(far, values)
    assert_identical(tutorial.pad(far, 1), np.pad(values, 1))
    assert control.form == f"flat_{bits}"


@pytest.mark.parametrize(
    "k,bits", [(2**31 - 2, 32), (2 - 2**31, 32), (2**31, 64), (2**32, 64), (1 - 2**32, 64)]
)
def test_the_width_follows_the_indices_too(k, bits):
    assert not basic.eye(3, 3, k).any()
    assert control.form == f"flat_{bits}"


def test_the_narrow_form_would_be_wrong_there(sparse):
    narrow = compiled("ops/basic.mlir", "simulator-32")
    assert narrow.eye(3, 3, 2**32).any()
    with pytest.raises(opsmith.Error, match="outside every tensor"):
        narrow.fill(as_strided(sparse[2**32 :], (2,), (2**31,)), 1)


def test_a_huge_broadcast_extent_makes_a_guard_wide():
    shift = opsmith.jit("""
    opsmith.def @shift(%x: f32[%n]) -> (%out: f32[3]) {
      map %out[%i] {
        %v = load %x[%i - 1] else 5 : f32
        yield %v : f32
      }
    }""")
    x = np.broadcast_to(np.ones(1, "float32"), 2**32 + 1)
    assert Simulated(shift, shift).shift(x).tolist() == [5, 1, 1]


@pytest.mark.parametrize("divisor", [1, 2, 3, 7, 2**30 - 1, 2**30 + 1, 2**31 - 2, 2**32 + 1, 2**62])
def test_division_by_a_size(divisor):
    for first in [0, 2**30, 2**31 - 50, 2**31, 2**32, 2**63 - 50, divisor, 3 * divisor]:
        for start in [n for n in (first - 20, -first - 20) if abs(n) < 2**63 - 20]:
            numbers = range(start, start + 40)
            floors, ceilings, rests = (x.tolist() for x in dividing.divide(40, start, divisor))
            assert floors == [n // divisor for n in numbers]
            assert ceilings == [-(-n // divisor) for n in numbers]
            assert rests == [n % divisor for n in numbers]


DIVIDING = opsmith.jit("""
opsmith.def @divide(%n: index, %start: index, %d: index)
    -> (%f: i64[%n], %c: i64[%n], %r: i64[%n]) {
  map %f[%i], %c[%i], %r[%i] {
    %floor = eval (%start + %i) floordiv %d
    %ceiling = eval (%start + %i) ceildiv %d
    %rest = eval (%start + %i) mod %d
    %x = cast %floor : index to i64
    %y = cast %ceiling : index to i64
    %z = cast %rest : index to i64
    yield %x, %y, %z : i64, i64, i64
  }
}""")
dividing = Simulated(DIVIDING, DIVIDING)


def test_a_statement_with_too_many_parameters_is_refused():
    loads = "".join(f"%v{k} = load %x[{k + 2} * %i] else %v{k - 1} : f32\n" for k in range(1, 70))
    library = opsmith.jit(f"""
    opsmith.def @f(%x: f32[%n], %v0: f32) -> (%out: f32[%n]) {{
      map %out[%i] {{ {loads} yield %v69 : f32 }}
    }}""")
    x = np.ones(3, "float32")
    with pytest.raises(opsmith.CompileError, match="kernel parameters, and CUDA allows 4096"):
        Simulated(library, library).f(x, 0, out=x.copy())
