"""Products that are not written as one map with one sum: examples/spellings.mlir."""

import itertools

import numpy as np
import pytest
import torch
from support import ALL, CPUS, GPUS, assert_identical, assert_writes, compiled, numbers, sample

SOURCE = "examples/spellings.mlir"


def two_layers(x, up, down):
    return x + np.maximum(x @ up, 0) @ down


def conv_transpose(x, weight):
    return torch.conv_transpose2d(torch.tensor(x), torch.tensor(weight)).numpy()


# Each op's shapes, by the letters of its sizes, and what it computes.
OPS = {
    "in_for": ("qmk qkn", np.matmul),
    "by_element": ("mk kn", np.matmul),
    "weighted": ("mk kn k mn", lambda a, b, w, scale: 0 - scale * ((a * w) @ b)),
    "commutator": ("nn nn", lambda a, b: a @ b - b @ a),
    "gated": ("mk kn kn", lambda x, gate, up: (x @ gate) * (x @ up)),
    "over_heads": ("qmk qkn", lambda a, b: (a @ b).sum(0)),
    "scaled_groups": ("qmk qkn qm qn", lambda *each: np.einsum("qmk,qkn,qm,qn->mn", *each) + 0),
    "quadratic_form": ("mn nn", lambda x, a: ((x @ a) * x).sum(1) + 0),
    "distances": ("mk kn", lambda a, b: ((a[:, :, None] - b) ** 2).sum(1)),
    "best_match": ("mk kn", lambda a, b: (a @ b).max(1, initial=-np.inf)),
    "two_layers": ("qmk kn nk", two_layers),
}


def check(rng, target, name, sizes, dtype="float64"):
    shapes, formula = OPS[name]
    arguments = [sample(rng, [sizes[each] for each in shape], dtype) for shape in shapes.split()]
    wide = "complex128" if np.dtype(dtype).kind == "c" else "float64"
    expected = formula(*(each.astype(wide) for each in arguments))
    if np.dtype(dtype).kind == "i":
        expected = expected.astype("int64")
    op = getattr(compiled(SOURCE, target), name)
    assert_writes(rng, expected.astype(dtype), lambda out: op(*arguments, out=out))


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("name", OPS)
def test_any_size_and_layout(rng, target, name):
    large = [] if target in GPUS else [(1, 401, 130, 37), (3, 97, 45, 270)]
    for sizes in [(2, 3, 5, 4), (2, 19, 33, 17), (1, 1, 90, 100), (1, 100, 1, 90), *large]:
        check(rng, target, name, dict(zip("qmnk", sizes, strict=True)))
    for sizes in itertools.product([0, 21], repeat=3):
        check(rng, target, name, dict(zip("mnk", sizes, strict=True), q=2))


@pytest.mark.parametrize("target", ["native", "simulator"])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("weighted", "int32"),
        ("weighted", "complex64"),
        ("gated", "float16"),
        ("two_layers", "float16"),
    ],
)
def test_other_dtypes(rng, target, name, dtype):
    check(rng, target, name, {"q": 1, "m": 30, "n": 41, "k": 9}, dtype)


@pytest.mark.parametrize("target", ALL)
def test_a_scatter_adds_to_what_is_there(rng, target):
    for m, n, k in [(3, 4, 5), (33, 40, 29), (9, 9, 0)]:
        out, a, b = (sample(rng, shape, "float32") for shape in [(m, n), (m, k), (k, n)])
        out[0, 0] = -0.0
        expected = out + a @ b if k else out.copy()
        compiled(SOURCE, target).accumulate(out, a, b)
        assert_identical(out, expected)
    assert np.signbit(out[0, 0])


@pytest.mark.parametrize("target", ALL)
def test_a_scale_in_the_sum_keeps_its_nans_and_empty_sums(target):
    ops, a, b = compiled(SOURCE, target), np.ones((20, 30)), np.ones((30, 40))
    a[0, 0] = 0
    expected = np.full((20, 40), np.inf)
    expected[0] = np.nan
    assert_identical(np.asarray(ops.divided(a, b, 0)), expected)
    assert_identical(np.asarray(ops.divided(a[:, :0], b[:0], 0)), np.zeros((20, 40)))
    nothing = ops.weighted(a[:, :0], b[:0], b[:0, 0], expected)
    assert_identical(np.asarray(nothing), np.zeros((20, 40)))


@pytest.mark.parametrize("target", ALL)
def test_a_product_for_each_item_of_a_list(rng, target):
    w = sample(rng, (23, 37), "float32")
    many = [] if target in GPUS else [[int(m) for m in rng.integers(0, 40, 300)], [700, 3]]
    for rows in [[17, 17, 17], [1, 0, 40, 2, 2], *many]:
        xs = [sample(rng, (m, 23), "float32") for m in rows]
        for x, out in zip(xs, compiled(SOURCE, target).each_item(xs, w), strict=True):
            assert_identical(np.asarray(out), x @ w)


@pytest.mark.parametrize("target", CPUS)
@pytest.mark.parametrize("batch", [(), (500,), (3, 200), (200, 3), (130, 1), (5, 1, 50, 2)])
def test_blocks_of_rows_from_a_batch_of_any_rank(rng, target, batch):
    x, up, down = (sample(rng, shape, "float64") for shape in [(*batch, 24), (24, 50), (50, 24)])
    op, expected = compiled(SOURCE, target).two_layers, two_layers(x, up, down)
    assert_writes(rng, expected, lambda out: op(x, up, down, out=out))
    op(x, up, down, out=x)
    assert_identical(x, expected)


@pytest.mark.parametrize("target", ALL)
def test_attention_by_rows(rng, target):
    for b, m, n in [(2, 3, 5), (1, 20, 33)] + ([] if target in GPUS else [(3, 410, 150)]):
        q, k, v = (sample(rng, (b, rows, 16), "float32") for rows in (m, n, n))
        scores = torch.tensor(q.astype("float64") @ k.swapaxes(1, 2))
        actual = compiled(SOURCE, target).attention(q, k, v)
        np.testing.assert_allclose(actual, scores.softmax(-1).numpy() @ v, atol=2e-6)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_transposed_convolution(rng, target, dtype):
    for q, f, c, h in [(1, 2, 3, 4), (2, 16, 9, 8)] + ([] if target in GPUS else [(2, 7, 400, 9)]):
        x, weight = sample(rng, (q, f, h, h + 1), dtype), sample(rng, (f, c, 3, 2), dtype)
        expected = conv_transpose(x.astype("float64"), weight.astype("float64")).astype(dtype)
        op = compiled(SOURCE, target).conv_transpose
        assert_writes(rng, expected, lambda out: op(x, weight, out=out))  # noqa: B023


@pytest.mark.parametrize("batch", [1, 3, 16])
def test_blocks_give_the_same_bits_on_any_number_of_threads(rng, batch):
    q, k, v = rng.standard_normal((3, batch, 500, 40), "float32")
    op, threads, results = compiled(SOURCE, "native").attention, torch.get_num_threads(), []
    for count in (1, 2, 5, threads):
        torch.set_num_threads(count)
        results.append(np.asarray(op(q, k, v)))
        assert_identical(results[-1], results[0])


def test_two_sums_may_overwrite_their_factor(rng):
    x, w = numbers(rng, (90, 90), "float32"), numbers(rng, (90, 90), "float32")
    expected = (x @ w) * (x @ w.T)
    compiled(SOURCE, "native").gated(x, w, w.T, out=x)
    assert_identical(x, expected)
