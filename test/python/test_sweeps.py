"""Attention and its kin in the GPU simulator, beside the CPU's reference code in float64."""

import runpy
from functools import cache

import pytest
import torch
from simulator import run_on_h100
from support import ROOT

import opsmith
from opsmith import lang

# The greatest error, as a share of a result's greatest element.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}
GALLERY = ["attention", "local_attention", "linear_cross_entropy"]


@cache
def libraries(name):
    if name == "python":
        source = runpy.run_path(str(ROOT / "examples/gallery_loops.py"))["attention"].source
        source += "opsmith.gradient @attention_grad of @attention"
    elif name == "gallery":
        source = (ROOT / "ops/gallery/networks.mlir").read_text()
        source += "".join(f"opsmith.gradient @{op}_grad of @{op}\n" for op in GALLERY)
    else:
        source = (ROOT / "test/python/sweeps.mlir").read_text()
    return opsmith.jit(source), opsmith.jit(source, reference=True)


def check(library, name, *arguments):
    fast, reference = libraries(library)
    dtype = arguments[0].dtype
    wide = [x.double() if torch.is_tensor(x) and x.dtype == dtype else x for x in arguments]
    expected = reference[name](*wide)
    all_expected = expected if isinstance(expected, tuple) else (expected,)
    outs = tuple(torch.full_like(each, 77, dtype=dtype) for each in all_expected)
    work = run_on_h100(fast[name], *arguments, out=outs if len(outs) > 1 else outs[0])
    for out, wanted in zip(outs, all_expected, strict=True):
        slack = TOLERANCES[dtype] * wanted.nan_to_num(0, 0, 0).abs().max()
        torch.testing.assert_close(out.double(), wanted, rtol=0, atol=slack, equal_nan=True)
    return work


def normal(dtype, *shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]


def heads(dtype, m, n, d):
    """Queries, keys, values and a cotangent. Two heads of queries share their keys."""
    return normal(dtype, (1, 2, m, d), (1, 1, n, d), (1, 1, n, d), (1, 2, m, d))


@pytest.mark.parametrize("library", ["gallery", "python"])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_attention_is_one_kernel_that_stores_nothing(library, dtype):
    for m, n, d, causal in [(70, 150, 64, 1), (33, 65, 19, 0), (40, 30, 200, 1)]:
        work = check(library, "attention", *heads(dtype, m, n, d)[:3], 0.125, causal)
        assert not work.requests
        assert work.launches == 1
        assert bool(work.matrix_products) == (dtype in (torch.float16, torch.bfloat16))


@pytest.mark.parametrize("library", ["gallery", "python"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_its_gradient_stores_no_scores(library, dtype):
    for causal in (0, 1):
        q, k, v, cotangent = heads(dtype, 90, 130, 8)
        work = check(library, "attention_grad", q, k, v, 0.25, causal, cotangent)
        assert work.requested_bytes < 2 * 90 * 130


def test_a_gradient_far_below_the_range_of_float16():
    """The weights of the keys' gradient are about 1e-9, and the queries bring it back in range."""
    q, k, v, cotangent = heads(torch.float16, 20, 40, 16)
    fast, reference = libraries("gallery")
    arguments = [q * 2**12, k / 2**12, v / 2**10, 0.25, 0, cotangent / 2**10]
    outs = tuple(map(torch.empty_like, (q, k, v)))
    run_on_h100(fast.attention_grad, *arguments, out=outs)
    wanted = reference.attention_grad(*arguments)[1]
    torch.testing.assert_close(outs[1], wanted, rtol=0, atol=4e-3 * wanted.abs().max())


def test_masked_tiles_are_skipped():
    q, k, v, _ = heads(torch.bfloat16, 512, 512, 16)
    full, causal = (check("gallery", "attention", q, k, v, 0.25, each) for each in (0, 1))
    assert causal.matrix_products < 0.6 * full.matrix_products


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_one_query_divides_its_keys_among_blocks(dtype):
    work = check("gallery", "attention", *heads(dtype, 1, 4200, 16)[:3], 1.0, 1)
    assert work.blocks > 10


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_key_outside_a_range_adds_nothing_even_if_it_is_not_finite(dtype):
    q, k, v, cotangent = heads(dtype, 40, 40, 16)
    v[0, 0, 30, 3], k[0, 0, 35, 1] = torch.inf, torch.nan
    check("gallery", "attention", q, k, v, 0.25, 1)
    check("python", "attention", q, k, v, 0.25, 1)
    q, k, v, cotangent = heads(dtype, 40, 40, 16)
    cotangent[0, 0, 5, 2] = torch.nan
    check("gallery", "attention_grad", q, k, v, 0.25, 1, cotangent)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_rest_of_the_gallery(dtype):
    q, k, v, cotangent, slopes = normal(dtype, *[(1, 2, 150, 8)] * 4, [2])
    arguments = [q, k, v, slopes.abs() / 8, 20, 3.0]
    assert check("gallery", "local_attention", *arguments).requested_bytes <= 64
    work = check("gallery", "local_attention_grad", *arguments, cotangent)
    assert work.requested_bytes < 2 * 150 * 150

    x, weight, cotangent = normal(dtype, (70, 24), (300, 24), [70])
    arguments = [x / 4, weight, torch.arange(70) * 4]
    assert check("gallery", "linear_cross_entropy", *arguments).requested_bytes < 70 * 300
    check("gallery", "linear_cross_entropy_grad", *arguments, cotangent)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_scores_of_minus_infinity(dtype):
    q, k, v, bias = normal(dtype, (2, 30, 8), (2, 200, 8), (2, 200, 5), (30, 200))
    bias[3], bias[4, :150], bias[5, 1:] = -torch.inf, -torch.inf, -torch.inf
    assert check("own", "normalized_first", q, k, v, bias).requested_bytes == 4 * q.numel()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_loaded_ranges_that_may_be_empty(dtype):
    q, k, v, cotangent = normal(dtype, (70, 8), (200, 8), (200, 8), (70, 8))
    starts, ends = torch.randint(-20, 230, (2, 70), generator=torch.Generator().manual_seed(0))
    assert check("own", "with_sink", q, k, v, 1.0, starts, ends).requested_bytes <= 64
    work = check("own", "with_sink_grad", q, k, v, 1.0, starts, ends, cotangent)
    assert work.requested_bytes < 70 * 200


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_other_reductions_of_scores(dtype):
    q, k, v, cotangent = normal(dtype, (100, 8), (100, 8), (100, 12), (100, 12))
    for name, arguments in [("without_softmax", [q, k, v]), ("best_match", [q, k])]:
        work = check("own", name, *arguments)
        assert (work.launches, work.requests) == (1, 0)
        assert bool(work.matrix_products) == (dtype == torch.bfloat16)
    check("own", "without_softmax_grad", q, k, v, cotangent)
    check("own", "best_match_grad", q, k, cotangent[:, 0])


def test_a_score_is_not_greater_than_itself():
    check("own", "rank_of_label", *normal(torch.float32, (40, 300), (40, 300)), torch.arange(40))


def test_pythons_max_starts_from_the_first_score():
    T, (n, d) = lang.Float("T"), lang.sizes("n d")

    @opsmith.op
    def peaks(q: T[n, d], k: T[n, d]) -> T[n]:
        out = lang.empty(T[n])
        for i in range(n):
            scores = lang.empty(T[n])
            for j in range(i + 1):
                scores[j] = sum(q[i, p] * k[j, p] for p in range(d))
            out[i] = max(scores[j] for j in range(i + 1))
        return out

    q, k = normal(torch.bfloat16, (100, 8), (100, 8))
    work = run_on_h100(peaks, q, k, out=(out := torch.empty_like(q[:, 0])))
    torch.testing.assert_close(out, peaks(q, k))
    assert work.matrix_products and work.requested_bytes < 100 * 100


def test_each_sweep_finds_the_same_maximum_again():
    q, k, w, cotangent = normal(torch.float32, (40, 64), (50, 64), [64], [40])
    assert check("own", "weighted_match_grad", q, k, w, cotangent).requested_bytes < 4 * 40 * 50
    assert (
        check("own", "widened_match_grad", q.half(), k.half(), cotangent).requested_bytes
        < 4 * 40 * 128
    )


def test_an_infinite_score_with_a_finite_shift():
    q, k = normal(torch.float32, (40, 8), (50, 8))
    k[7, 0] = torch.inf
    check("own", "log_sum_exp", q, k)
