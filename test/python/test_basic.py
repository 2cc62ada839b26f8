"""eye, fill and copy, and through copy every conversion."""

import numpy as np
import pytest
import torch
from support import ALL, CPUS, DTYPES, assert_identical, assert_writes, compiled, length, sample

from opsmith import ops

SOURCE = "ops/basic.mlir"
everywhere = pytest.mark.parametrize("target", ALL)


def converted(library, source, dtype):
    result = np.empty(source.shape, dtype)
    library.copy(result, source)
    return result


@everywhere
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64", "complex128"])
def test_any_layout(rng, target, dtype):
    library = compiled(SOURCE, target)

    def check(n, m, k, shape):
        assert_writes(rng, np.eye(n, m, k, dtype), lambda out: library.eye(n, m, k, out=out))
        assert_writes(rng, np.zeros(shape, dtype), lambda out: library.fill(out, 0))
        src = sample(rng, [rng.choice([size, size, 1]) for size in shape[rng.integers(3) :]], dtype)
        assert_writes(rng, np.broadcast_to(src, shape), lambda out: library.copy(out, src))

    for _ in range(50):
        shape = (*rng.integers(1, 5, rng.integers(4)), length(rng))
        check(length(rng), length(rng), rng.integers(-40, 40), shape)


@pytest.mark.parametrize("target", CPUS)
@pytest.mark.parametrize("misalignment", [0, 1, 4])
def test_streaming_at_any_alignment(target, misalignment):
    n, library = 3001, compiled(SOURCE, target)
    out = np.ones(4 * n * n + 4, "uint8")[misalignment:][: 4 * n * n].view("float32").reshape(n, n)
    assert_identical(library.eye(n, n, 5, out=out), np.eye(n, n, 5, "float32"))
    values = np.arange(n * n, dtype="int32").reshape(n, n)
    library.copy(out, values)
    assert_identical(out, values.astype("float32"))


@pytest.mark.parametrize("target", CPUS)
@pytest.mark.parametrize("misalignment", [0, 4, 32])
def test_short_rows_of_whole_lines_are_streamed_right(target, misalignment):
    values = np.arange(2**18 * 49, dtype="int32").reshape(-1, 49)[:, :48]
    memory = np.zeros(4 * values.size + 128, "uint8")
    out = memory[-memory.ctypes.data % 64 + misalignment :][: 4 * values.size].view("int32")
    compiled(SOURCE, target).copy(out.reshape(values.shape), values)
    assert_identical(out, values.ravel())


@everywhere
@pytest.mark.parametrize("k", [2**63 - 1, -(2**63)])
def test_an_extreme_diagonal_is_empty(target, k):
    for n in (3, 200):
        assert not compiled(SOURCE, target).eye(n, n, k).any()


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("source", DTYPES)
@pytest.mark.parametrize("target", ["standard", "simulator"])
def test_every_conversion(rng, target, source):
    library = ops if target == "standard" else compiled(SOURCE, target)
    src = abs(sample(rng, 131, source)).astype(source)
    for dtype in DTYPES:
        if src.dtype.kind == "c" and np.dtype(dtype).kind in "iuf":
            with pytest.raises(TypeError, match="the imaginary parts would be lost"):
                converted(library, src, dtype)
        else:
            assert_identical(converted(library, src, dtype), src.astype(dtype))


@everywhere
def test_floats_saturate(target):
    src = np.array([np.nan, -np.inf, -1e30, -1.5, 1.5, 1e30, np.inf] * 9, "float32")
    for dtype in ["int8", "uint8", "int32", "uint64", "int64"]:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        expected = [0, low, low, max(low, -1), 1, high, high] * 9
        assert converted(compiled(SOURCE, target), src, dtype).tolist() == expected


@everywhere
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid")
def test_float16_rounds_once_at_every_tie(target):
    library = compiled(SOURCE, target)
    halves = np.arange(2**16, dtype="uint16").view("float16")
    assert_identical(converted(library, halves, "float32"), halves.astype("float32"))
    finite = np.append(halves[:0x7C00].astype("float64"), 2.0**16)
    ties = (finite[1:] + finite[:-1]) / 2
    for dtype in ["float32", "float64"]:
        near = [np.nextafter(ties.astype(dtype), to, dtype=dtype) for to in (0, np.inf)]
        src = np.concatenate([ties, -ties, *near, [np.nan, np.inf, 1e38, 1e-44]]).astype(dtype)
        assert_identical(converted(library, src, "float16"), src.astype("float16"))


@everywhere
def test_bfloat16_rounds_once(rng, target):
    library = compiled(SOURCE, target)
    src = torch.from_numpy(rng.integers(0, 2**32, 5000, "uint32").view("float32"))
    out = torch.empty(5000, dtype=torch.bfloat16)
    library.copy(out, src)
    assert_identical(out.float().numpy(), src.bfloat16().float().numpy())
    # Just above a tie, by less than float32 can hold.
    library.copy(out, np.full(5000, 1 + 2**-8 + 2**-40))
    assert (out == 1 + 2**-7).all()
    library.copy(out, np.full(5000, 2**30 + 2**22 + 1, "int32"))
    assert (out == 2**30 + 2**23).all()
    library.copy(out, np.full(5000, -(2**60 + 2**52 + 1)))
    assert (out == -(2.0**60 + 2.0**53)).all()
    library.fill(out, 1 + 2**-8 + 2**-40)
    assert (out == 1 + 2**-7).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_a_copy_keeps_every_bit(rng, dtype):
    bits = rng.integers(0, 256, 2**16, "uint8") | 0x7C
    assert_identical(converted(ops, bits.view(dtype), dtype).view("uint8"), bits)


@pytest.mark.parametrize(
    "dtype,value",
    [("int8", -128), ("uint64", 2**64 - 1), ("int32", 3.0), ("complex64", 1 - 2j), ("bool", True)]
    + [("float64", 10**30), ("float32", np.float16(0.5)), ("bool", np.True_)],
)
def test_scalars(dtype, value):
    x = np.zeros(3, dtype)
    ops.fill(x, value)
    assert_identical(x, np.full(3, value, dtype))


@pytest.mark.parametrize("target", ["native", "simulator"])
def test_overlap_reads_first(rng, target):
    def view(memory):
        strides = rng.choice([-7, -1, 0, 1, 2, 30], 2) * 4
        return np.lib.stride_tricks.as_strided(memory[rng.integers(300, 330) :], (6, 5), strides)

    for _ in range(300):
        memory = np.arange(700, dtype="float32")
        dst, src = memory[310:340].reshape(6, 5)[:: rng.choice([1, -1])], view(memory)
        expected = src.copy()
        compiled(SOURCE, target).copy(dst, src)
        assert_identical(dst, expected)
