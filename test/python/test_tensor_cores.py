"""Contractions of halves and bytes in the GPU simulator: their results, and how they run."""

import pytest
import torch
from simulator import run_on_h100
from support import compiled

import opsmith

HALVES = [torch.float16, torch.bfloat16]
ops = opsmith.jit("""
opsmith.def @dense<T: float>(%x: T[%m, %k], %w: T[%n, %k], %bias: T[%n], %skip: T[%m, %n])
    -> (%out: T[%m, %n]) {
  %out[%i, %j] = max(sum(%x[%i, %p] * %w[%j, %p] for %p < %k) + %bias[%j], 0) + %skip[%i, %j]
}
opsmith.def @gathered<T: float>(%x: T[%r, %k], %ids: i64[%m], %w: T[%k, %n]) -> (%out: T[%m, %n]) {
  %out[%i, %j] = sum(%x[%ids[%i], %p] * %w[%p, %j] for %p < %k)
}
opsmith.def @squared<T: float>(%a: T[%m, %k], %b: T[%k, %n]) -> (%out: T[%m, %n]) {
  %out[%i, %j] = sum((%a[%i, %p] * %a[%i, %p]) * %b[%p, %j] for %p < %k)
}
opsmith.def @bytes<A: [i8, ui8], B: [i8, ui8]>(%a: A[%m, %k], %b: B[%n, %k])
    -> (%out: i32[%m, %n]) {
  %out[%i, %j] = sum(i32(%a[%i, %p]) * i32(%b[%j, %p]) for %p < %k)
}""")


def whole(*shape, dtype):
    """So small that their products' sums are exact in float32."""
    return torch.randint(-3, 4, shape).to(dtype)


def check(op, arguments, expected):
    out = torch.full_like(expected, 77)
    work = run_on_h100(op, *arguments, out=out)
    assert torch.equal(out, expected)
    return work


def check_matmul(a, b):
    matmul = compiled("ops/products.mlir", "native").matmul
    return check(matmul, [a, b], (a.double() @ b.double()).to(a.dtype))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", HALVES)
def test_each_layout_is_copied_asynchronously(dtype):
    a, b = whole(72, 200, dtype=dtype), whole(200, 88, dtype=dtype)
    for left in (a, a.T.contiguous().T):
        for right in (b, b.T.contiguous().T):
            work = check_matmul(left, right)
            assert work.matrix_products and work.accesses < 3 * 72 * 88 + work.asynchronous_copies


@pytest.mark.parametrize("dtype", HALVES)
def test_odd_sizes_and_strides(dtype):
    a, b = whole(2, 67, 2 * 131, dtype=dtype)[..., ::2], whole(131, 10, dtype=dtype)[:, 1:]
    assert check_matmul(a, b).matrix_products
    # These rows are aligned, and end in the middle of a chunk.
    assert check_matmul(whole(9, 80, dtype=dtype)[:, :75], whole(75, 24, dtype=dtype)[:, :19])


def test_large_tiles_serve_once_they_fill_the_device():
    a, b = whole(33, 250, 16, dtype=torch.bfloat16), whole(16, 256, dtype=torch.bfloat16)
    assert check_matmul(a, b.expand(33, -1, -1)).blocks == 33 * 4


def test_an_infinity_reaches_only_its_own_sums():
    a, b = torch.ones(9, 24, dtype=torch.float16), torch.ones(24, 16, dtype=torch.float16)
    a[8, 23] = b[23, 15] = torch.inf
    check_matmul(a[:, :23], b[:23])
    check_matmul(a, b)


@pytest.mark.parametrize("dtype", HALVES)
def test_an_epilogue_stays_in_the_kernel(dtype):
    x, w, bias, skip = (
        whole(*shape, dtype=dtype) for shape in [(70, 64), (30, 64), [30], (70, 30)]
    )
    expected = (x.double() @ w.double().T + bias).relu() + skip
    work = check(ops.dense, [x, w, bias, skip], expected.to(dtype))
    assert work.launches == 1 and work.matrix_products and not work.requests


def test_gathered_rows_are_copied_asynchronously():
    x, w = whole(9, 64, dtype=torch.bfloat16), whole(64, 16, dtype=torch.bfloat16)
    ids = torch.randint(9, [40])
    work = check(ops.gathered, [x, ids, w], (x[ids].double() @ w.double()).to(x.dtype))
    assert work.asynchronous_copies >= 2 * 64 * 8


def test_a_computed_factor_may_pass_the_range_of_float16():
    a = torch.full((16, 16), 512, dtype=torch.float16)
    b = torch.full((16, 16), 2**-12, dtype=torch.float16)
    assert check(ops.squared, [a, b], torch.full_like(a, 1024)).matrix_products


@pytest.mark.parametrize("left", [torch.int8, torch.uint8])
@pytest.mark.parametrize("right", [torch.int8, torch.uint8])
def test_bytes(left, right):
    a, b = torch.randint(256, (70, 304)).to(left), torch.randint(256, (20, 304)).to(right)
    for depth in (304, 301):
        expected = a[:, :depth].int() @ b[:, :depth].int().T
        work = check(ops.bytes, [a[:, :depth], b[:, :depth]], expected)
        assert work.matrix_products and bool(work.asynchronous_copies) == (depth == 304)


def test_float32_keeps_all_its_digits():
    a = 1 + torch.eye(16) * 2**-20
    assert not check_matmul(a, torch.eye(16)).matrix_products


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_deep_product_fills_the_device(dtype):
    work = check_matmul(whole(64, 65536, dtype=dtype), whole(65536, 64, dtype=dtype))
    assert work.launches == 2 and work.blocks >= 256
