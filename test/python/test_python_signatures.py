"""Each annotation and each option of `@opsmith.op`, compiled and interpreted."""

import inspect
from typing import Optional

import numpy as np
import pytest
import torch
from interpreted import gives, refuses, writes
from support import assert_identical

import opsmith
from opsmith import lang
from opsmith.lang import (
    AnyDType,
    Axes,
    Axis,
    Broadcast,
    Complex,
    Float,
    InOut,
    Integer,
    List,
    Number,
    OneOf,
    PerDimension,
    Permutation,
    Real,
    Reversal,
    Subscript,
    complex_of,
    dims,
    each,
    empty,
    empty_like,
    f32,
    f64,
    full,
    get,
    i32,
    i64,
    pack,
    ravel,
    real_of,
    sizes,
    u8,
    u64,
    unravel,
    wide,
    zeros,
    zeros_like,
)

T, size = Float("T"), each("size")
m, n, k, count = sizes("m n k count")
shape, outer, inner, kept, reduced = sizes("*shape *outer *inner *kept *reduced")
V, M, B = np.arange(1.0, 5), np.arange(6.0).reshape(2, 3), np.arange(24.0).reshape(2, 3, 4)


@opsmith.op
def square(x: T[shape]) -> T[shape]:
    """Multiplies each element by itself."""
    out = empty_like(x)
    for p in range(shape):
        out[p] = x[p] * x[p]
    return out


# Tensors


def test_an_op_is_like_any_other():
    assert isinstance(square, opsmith.Op)
    assert (square.__name__, square.__module__) == ("square", __name__)
    assert "Multiplies each element by itself." in square.__doc__
    assert [*inspect.signature(square).parameters][:2] == ["x", "out"]
    for x in (B[:, ::-1].T, np.array(3.0), B[:0], V.astype("float32")):
        gives(x * x, square, x)
    gives(V * V, square, x=torch.tensor(V))
    assert isinstance(square(torch.tensor(V)), torch.Tensor)
    assert square(V, out=(out := np.zeros(4))) is out and (out == V * V).all()
    refuses(TypeError, "int64", square, np.arange(3))
    refuses(TypeError, "'x'", square)
    refuses(TypeError, "square", square, V, V)
    refuses(TypeError, "square", square, V, y=1)


def test_the_source_is_one_for_jit():
    compiled = opsmith.jit(square.source).square
    assert_identical(compiled(M), M * M)
    assert "Multiplies each element by itself." in compiled.__doc__


def test_dimensions():
    @opsmith.op
    def mixed(image: u8[m, n, 3], gain: f64[()], edges: f64[n + 1]) -> f64[m, n]:
        out = empty(f64[m, n])
        for i in range(m):
            for j in range(n):
                out[i, j] = image[i, j, 2] * gain[()] + edges[j + 1] - edges[j]
        return out

    image, gain = np.arange(18, dtype="uint8").reshape(2, 3, 3), np.array(0.5)
    gives(image[..., 2] * 0.5 + [3, 5, 7], mixed, image, gain, V * V)
    refuses(ValueError, "'image'", mixed, image[..., :2], gain, V)
    refuses(ValueError, "'edges'", mixed, image, gain, V[:3])
    refuses((TypeError, ValueError), "'gain'", mixed, image, V, V)


def test_a_factor_is_found_by_division():
    groups, c = sizes("groups c")

    @opsmith.op
    def split(x: T[2 * n], y: T[groups * c], groups: int) -> tuple[T[n], T[groups]]:
        pairs, totals = empty(T[n]), zeros(T[groups])
        for i in range(n):
            pairs[i] = x[2 * i] * x[2 * i + 1]
        for g in range(groups):
            totals[g] = sum(y[g * c + j] for j in range(c))
        return pairs, totals

    gives(([2.0, 12.0], [1.0, 5.0, 9.0]), split, V, M.ravel(), 3)
    refuses(ValueError, "'x'", split, V[:3], M.ravel(), 3)
    refuses(ValueError, "'y'", split, V, M.ravel(), 4)


def test_inout():
    @opsmith.op
    def add_reversed(x: InOut[T[n]], y: T[n]) -> None:
        for i in range(n):
            x[i] += y[n - 1 - i]

    writes(V + V[::-1], add_reversed, V, V)
    writes(V + V[::-1], add_reversed, torch.tensor(V), torch.tensor(V))
    for run in (add_reversed, add_reversed.interpret):
        # An input is read as if before the op writes.
        run(x := V.copy(), x)
        assert x.tolist() == [5, 5, 5, 5]


def test_optional_tensors():
    @opsmith.op
    def affine(x: T[n], gain: Optional[T[n]] = None, bias: T[n] | None = None):  # noqa: UP045
        out = empty_like(x)
        for i in range(n):
            out[i] = x[i] if gain is None else x[i] * gain[i]
            if bias is not None:
                out[i] += bias[i]
            out[i] += get(bias, i, 100)
        return out

    gives(V + 100, affine, V)
    gives(V * (V - 1) + 100, affine, V, V - 1, None)
    gives(V, affine, V, bias=0 * V)
    gives(V * V + 2 * V, affine, V, V, V)


# Numbers


def test_integers():
    @opsmith.op
    def head(x: T[n], k: int = 2, *, shift: int = -1) -> T[k]:
        out = empty(T[k])
        for i in range(k):
            out[i] = get(x, i + shift, 0)
        return out

    gives([0.0, 1.0], head, V)
    gives([3.0, 4.0, 0.0], head, V, np.int8(3), shift=2)
    refuses(ValueError, "head", head, V, -1)
    refuses(TypeError, "'k'", head, V, 1.5)


def test_tuples_of_integers():
    @opsmith.op
    def grid(size: tuple[m, n], step: tuple[int, int] = (10, 1)) -> i64[m, n]:
        out = empty(i64[m, n])
        down, across = step
        for i in range(m):
            for j in range(size[1]):
                out[i, j] = i * down + j * across
        return out

    gives([[0, 1, 2], [10, 11, 12]], grid, (2, 3))
    gives([[0, -3], [-3, -6]], grid, 2, -3)
    gives([[0, 5]], grid, [1, 2], step=[0, 5])
    refuses((TypeError, ValueError), "'size'", grid, (1, 2, 3))


def test_scalars():
    @opsmith.op
    def given(x: T[n], seed: u64, scale: T = 1, rate: float = 0.1, negates: bool = False):
        return x[0] * scale, seed + 1, rate, x[0] * rate, -n if negates else n

    x, top, f = V.astype("float32"), np.uint64(2**64 - 1), np.float32
    gives((f(1), top, 0.1, f(0.1), 4), given, x, 2**64 - 2)
    gives((f(0.3), np.uint64(1), 2.0, f(2), -4), given, x, 0, 0.3, 2, True)
    refuses(ValueError, "'negates' must be True or False", given, x, 0, negates=2)
    refuses(ValueError, "'seed'", given, x, -1)
    refuses(TypeError, "'seed'", given, x)


# Dtypes


@pytest.mark.parametrize(
    "name, kinds",
    [
        ("Float", "f"),
        ("Integer", "iu"),
        ("Real", "iuf"),
        ("Complex", "c"),
        ("Inexact", "fc"),
        ("Number", "iufc"),
        ("Ordered", "biuf"),
        ("AnyDType", "biufc"),
    ],
)
def test_classes_of_dtypes(name, kinds):
    U = getattr(lang, name)("U")

    @opsmith.op
    def first(x: U[n]) -> U:
        return x[0]

    for x in (V.astype(dtype) for dtype in ("bool", "int8", "uint64", "float16", "complex64")):
        if x.dtype.kind in kinds:
            gives(x[0], first, x)
        else:
            refuses(TypeError, x.dtype.name, first, x)


def test_listed_and_derived_dtypes():
    Id, T, C = OneOf("Id", i32, i64), OneOf("T", f32, f64), Complex("C")

    @opsmith.op
    def parts(z: C[n], x: T[n], ids: Id[n]) -> tuple[real_of(C)[n], complex_of(T)[n]]:
        real, turned = empty(real_of(C)[n]), empty(complex_of(T)[n])
        for i in range(n):
            real[i], turned[i] = z[ids[i]].real, x[i] * 1j
        return real, turned

    z, ids = (V + 1j).astype("complex64"), np.array([3, 2, 1, 0], "int32")
    gives((V[::-1].astype("float32"), V * 1j), parts, z, V, ids)
    refuses(TypeError, "int16", parts, z, V, ids.astype("int16"))


def test_the_caller_chooses_a_results_dtype():
    U = Real("U")
    R, S, Wide = Float("R"), Float("S", default=f32), Real("Wide", default=wide(U))

    @opsmith.op
    def ones(n: int) -> R[n]:
        return full(R[n], 1)

    @opsmith.op
    def halves(n: int) -> S[n]:
        return full(S[n], 0.5)

    @opsmith.op
    def total(x: U[n]) -> Wide:
        return sum(Wide(v) for v in x)

    gives(np.ones(2, "float16"), ones, 2, dtype="float16")
    gives(np.ones(2, "float16"), ones, 2, dtype="f16")
    refuses(opsmith.Error, "is int8 to Opsmith but int64 to NumPy", ones, 2, dtype="i8")
    refuses(TypeError, "dtype", ones, 2)
    gives(np.full(2, 0.5, "float32"), halves, 2)
    gives(np.full(2, 0.5), halves, 2, dtype=np.float64)
    assert halves.interpret(2, dtype=torch.float64).dtype == "float64"
    gives(np.int64(300), total, np.full(3, 100, "int8"))
    gives(np.float32(10), total, V.astype("float32"))


def test_half_floats_are_computed_in_float32():
    @opsmith.op
    def total(x: T[n]):
        return sum(x)

    assert total(np.ones(3000, "float16")) == 3000
    assert total(torch.ones(512, dtype=torch.bfloat16)) == 512


# Results


def test_ways_to_make_a_result():
    @opsmith.op
    def made(x: T[m, n]):
        blank, filled = empty(T[n]), full(u8[m, 1], 7)
        blank[0] = 1
        numpy = np.zeros(x.shape, x.dtype), np.ones(n), np.full((m,), 2), np.ones_like(x, np.int8)
        return blank, filled, zeros_like(x), x[1].copy(), numpy[0], numpy[1], numpy[2], numpy[3]

    x = M.astype("float32")
    own = np.array([1, 0, 0], "float32"), np.full((2, 1), 7, "uint8"), 0 * x, x[1]
    gives((*own, 0 * x, np.ones(3), [2, 2], np.ones((2, 3), "int8")), made, x)


def test_numbers_as_results():
    @opsmith.op
    def numbers(x: T[n]) -> tuple[T, T[()], int, float, float, bool]:
        return x[0], 2, n, n / 8, 1, n > 1

    gives((np.float32(1), np.float32(2), 4, 0.5, 1.0, True), numbers, V.astype("float32"))


def test_a_result_must_have_the_shape_of_its_annotation():
    @opsmith.op
    def differences(x: T[n], y: T[m]) -> T[m]:
        out = empty(T[max(n - 1, 0)])
        for i in range(n - 1):
            out[i] = x[i + 1] - x[i]
        return out

    gives(np.ones(3), differences, V, V[:3])
    refuses(ValueError, r"shape of its annotation, T\[m\]", differences, V, V)


# Lists, broadcasting and any rank


def test_broadcasting():
    @opsmith.op
    def summed(x: T[outer, m, n], c: Broadcast[T[m, n]], a: T[Broadcast[outer], n]):
        out = empty_like(x)
        for b in range(outer):
            for i in range(m):
                for j in range(n):
                    out[b, i, j] = x[b, i, j] + 10 * c[i, j] + 100 * a[b, j]
        return out

    gives(B + 110 * V, summed, B, V, V)
    gives(B + 10 * B[0, :, :1] + 100 * B[:, :1], summed, B, B[0, :, :1], B[:, 0])
    refuses(ValueError, "'c'", summed, B, V[:2], V)


def test_a_tensor_or_a_number():
    @opsmith.op
    def where(mask: lang.boolean[shape], x: T[shape], value: T[Broadcast[shape]] | T):
        out = empty_like(x)
        for p in range(shape):
            out[p] = value[p] if mask[p] else x[p]
        return out

    for value in (2.5, V[:3], M[::-1]):
        gives(np.where(M > 2, value, M), where, M > 2, M, value)


def test_lists():
    @opsmith.op
    def accumulate(xs: InOut[list[T[n]]], ys: list[T[n]], rate: T):
        for x, y in zip(xs, ys, strict=True):
            for i in range(n):
                x[i] += rate * y[i]

    writes([3 * V, 4 * V], accumulate, [V.copy(), 2 * V], [V, V], 2)
    refuses(ValueError, "'ys'", accumulate, [V.copy()], [V, V], 2)


def test_lists_of_two_lengths():
    @opsmith.op
    def stack(xs: list[T[n]], ys: List[count, T[m]]):
        first, second = empty(T[len(xs), n]), empty(T[count, m])
        for t, x in enumerate(xs):
            first[t] = x
        for t in range(count):
            for i in range(m):
                second[t, i] = ys[t][i] + t
        return first, second

    gives((V[None], M + [[0], [1]]), stack, [V], [*M])


def test_items_of_any_shape():
    own = each("*own")

    @opsmith.op
    def doubled(xs: list[T[own]]) -> list[T[own]]:
        outs = [empty_like(x) for x in xs]
        for t, x in enumerate(xs):
            for p in range(own[t]):
                outs[t][p] = 2 * x[p]
        return outs

    gives([2 * V, 2 * M, 2 * B[:0]], doubled, [V, M, B[:0]])
    for run in (doubled, doubled.interpret):
        run([V, V + 1], out=(out := [np.zeros(4), np.zeros(4)]))
        assert_identical(np.stack(out), 2 * np.stack([V, V + 1]))


def test_sizes_that_differ_among_items():
    @opsmith.op
    def concat(
        xs: list[T[outer, size, inner]], axis: Axis[outer] = 0
    ) -> T[outer, sum(size), inner]:
        out = empty(T[outer, sum(size), inner])
        for o in range(outer):
            for t, x in enumerate(xs):
                for j in range(size[t]):
                    for r in range(inner):
                        out[o, sum(size[:t]) + j, r] = x[o, j, r]
        return out

    @opsmith.op
    def split(x: T[sum(size)], lengths: list[size]):
        outs = [empty(T[length]) for length in lengths]
        for t, out in enumerate(outs):
            for j in range(size[t]):
                out[j] = x[sum(size[:t]) + j]
        return outs

    gives(np.concatenate([B, B[:1]]), concat, [B, B[:1]])
    gives(np.concatenate([B, B[:, :1]], 1), concat, [B, B[:, :1]], -2)
    gives([V[:1], V[:0], V[1:]], split, V, [1, 0, 3])
    refuses(ValueError, "'x'", split, V, [1, 1])


def test_an_axis():
    @opsmith.op
    def cumsum(x: T[outer, n, inner], axis: Axis[outer] = -1):
        out = empty_like(x)
        for o in range(outer):
            for r in range(inner):
                total = 0
                for i in range(n):
                    total += x[o, i, r]
                    out[o, i, r] = total
        return out

    gives(B.cumsum(-1), cumsum, B)
    for axis in (0, 1):
        gives(B.cumsum(axis), cumsum, B, axis)
    refuses((ValueError, IndexError), "'axis'", cumsum, B, 3)


def test_axes():
    @opsmith.op
    def total(x: T[kept, reduced], axis: Axes[reduced] = None) -> T[kept]:
        out = empty(T[kept])
        for i in range(kept):
            out[i] = sum(x[i, r] for r in range(reduced))
        return out

    gives(B.sum(), total, B)
    for axis in (None, 1, (2, 0), (), -1):
        gives(B.sum(axis), total, B, axis)


def test_permutations_and_reversals():
    @opsmith.op
    def transpose(x: T[shape], order: Permutation[shape]):
        return x.copy()

    @opsmith.op
    def assign_flipped(x: InOut[T[shape]], y: T[shape], axes: Reversal[shape] = None):
        for p in range(shape):
            x[p] = y[p]

    gives(B.transpose(2, 0, 1), transpose, B, (2, 0, 1))
    refuses(ValueError, "'order'", transpose, B, (0, 1))
    writes(np.flip(B), assign_flipped, 0 * B, B)
    writes(np.flip(B, (0, 2)), assign_flipped, 0 * B, B, (0, -1))


def test_subscripts():
    @opsmith.op
    def getitem(x: T[shape], index: Subscript[shape]):
        return x.copy()

    @opsmith.op
    def setitem(x: InOut[T[shape]], index: Subscript[shape], value: T[Broadcast[shape]] | T):
        for p in range(shape):
            x[p] = value[p]

    for index in (
        1,
        np.s_[:, ::-2, None],
        np.s_[..., -1],
        np.s_[0, 1, 2],
        np.s_[[1, 0], :, [3, 1]],
    ):
        gives(B[index], getitem, B, index)
        expected = B.copy()
        expected[index] = -1
        writes(expected, setitem, B, index, -1)


def test_an_integer_for_each_dimension():
    U = AnyDType("U")

    @opsmith.op
    def pad(x: U[shape], width: PerDimension[shape] = 1):
        assert all(width >= 0), "a width is negative"
        padded = pack(dims(shape) + 2 * width)
        out = empty(U[padded])
        for p in range(padded):
            out[p] = get(x, ravel(unravel(p, padded) - width, shape), 0)
        return out

    @opsmith.op
    def roll(x: U[shape], shifts: PerDimension[shape]):
        out = empty_like(x)
        for p in range(shape):
            out[p] = x[ravel((unravel(p, shape) - shifts) % dims(shape), shape)]
        return out

    gives(np.pad(B, 1), pad, B)
    gives(np.pad(M, [(0, 0), (2, 2)]), pad, M, (0, 2))
    refuses((ValueError, AssertionError), "a width is negative", pad, M, (0, -1))
    gives(np.roll(B, (1, -1, 6), (0, 1, 2)), roll, B, (1, -1, 6))


# Options


def test_overloads():
    Whole = Integer("Whole")

    @opsmith.op
    def which(x: T[n]):
        """Tells which overload ran."""
        if n > 3:
            return NotImplemented
        return 1

    @opsmith.op(overload_of=which)
    def long(x: T[n]):
        return 2

    @opsmith.op(overload_of=long)
    def matrix(x: Whole[m, n]):
        return 3

    assert matrix.__name__ == "which" and "Tells which overload ran." in matrix.__doc__
    for expected, x in enumerate([V[:3], V, M.astype(int)], 1):
        gives(expected, matrix, x)
    assert opsmith.jit(matrix.source).which(V) == 2
    refuses((TypeError, ValueError), "which", which, V)
    refuses((TypeError, ValueError), "which", matrix, M)


@pytest.mark.parametrize(
    "specialize, clause",
    [
        (k, "specialize %k"),
        ({k: [3, 5]}, "specialize %k for [3], [5]"),
        ("step", "specialize %step"),
        ({(k, "step"): [(2, 1), [3, 2]]}, "specialize %k, %step for [2, 1], [3, 2]"),
    ],
)
def test_specialize(specialize, clause):
    @opsmith.op(specialize=specialize)
    def correlate(x: T[n], taps: T[k], step: int = 1):
        out = empty(T[(n - k) // step + 1])
        for i in range(len(out)):
            out[i] = sum(x[i * step + p] * taps[p] for p in range(k))
        return out

    assert f"    {clause} {{\n" in correlate.source
    gives(np.correlate(B.ravel(), V[:3])[::2], correlate, B.ravel(), V[:3], 2)


def test_exclude():
    U, R = Number("U"), Number("R")
    rules = [
        ({U: Complex, R: Real}, 'that would drop "imag"'),
        ({R: (i32, i64)}, "no integers"),
        ({U: u8}, "no bytes"),
    ]

    @opsmith.op(exclude=rules)
    def cast(x: U[n]) -> R[n]:
        out = empty(R[n])
        for i in range(n):
            out[i] = R(x[i])
        return out

    gives(V + 0j, cast, V, dtype="complex128")
    refuses(TypeError, 'that would drop "imag"', cast, V + 0j, dtype="float64")
    refuses(TypeError, "no integers", cast, V, dtype="int32")
    refuses(TypeError, "no bytes", cast, V.astype("uint8"), dtype="float64")
