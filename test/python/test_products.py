"""Contractions, and the calls and overloads that the standard ones are made of."""

import inspect
import itertools
import time

import numpy as np
import pytest
import torch
from simulator import control
from support import ALL, GPUS, assert_identical, assert_writes, compiled, sample

import opsmith

STANDARD, AUTHORED = "ops/products.mlir", "test/python/reducing.mlir"
FORMULAS = {
    "dot": "k,k->",
    "mv": "mk,k->m",
    "outer": "m,n->mn",
    "matmul": "bmk,bkn->bmn",
    "addmv": "mk,k->m",
    "addr": "m,n->mn",
    "addmm": "mk,kn->mn",
    "baddbmm": "bmk,bkn->bmn",
    "addbmm": "bmk,bkn->mn",
}


def wide(x):
    return x.astype({"f": "float64", "c": "complex128"}.get(x.dtype.kind, x.dtype), order="C")


def check(rng, target, name, dtype, sizes, dense=None):
    formula = FORMULAS[name]
    terms = formula.replace("->", ",").split(",")
    a, b, c = (sample(rng, [sizes[letter] for letter in term], dtype, dense) for term in terms)
    expected, op = np.einsum(formula, wide(a), wide(b), optimize=True), compiled(STANDARD, target)
    arguments, keywords = (a, b), {}
    if "add" in name:
        arguments, keywords = (c, a, b), {"beta": 3, "alpha": 2}
        expected = 3 * wide(c) + 2 * expected
    expected = np.asarray(expected).astype(dtype)
    assert_writes(rng, expected, lambda out: getattr(op, name)(*arguments, **keywords, out=out))


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("name", FORMULAS)
def test_products_of_any_size_and_layout(rng, target, name):
    for limit in [4, 20, 20, 80] + ([] if target in GPUS else [80, 300]):
        sizes = dict(zip("mnk", rng.integers(1, limit, 3), strict=True), b=rng.integers(1, 4))
        check(rng, target, name, "float32", sizes)
    for sizes in itertools.product([0, 3], repeat=4):
        check(rng, target, name, "float32", dict(zip("bmnk", sizes, strict=True)))


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize(
    "dtype", ["int8", "float16", "int32", "float64", "complex64", "complex128"]
)
def test_matmul_in_other_dtypes(rng, target, dtype):
    for m, n, k in [(3, 5, 4), (13, 70, 270), (66, 9, 33), (1, 50, 50), (50, 1, 50)]:
        check(rng, target, "matmul", dtype, {"b": 2, "m": m, "n": n, "k": k})


@pytest.mark.parametrize("target", [t for t in ALL if t.startswith("x86")])
def test_matmul_at_every_edge_of_a_tile(rng, target):
    for m, n in itertools.product(range(2, 15), [3, 8, 16, 17, 24, 48, 64, 113]):
        check(rng, target, "matmul", "float32", {"b": 1, "m": m, "n": n, "k": 181}, dense=True)
    for dtype, k in [("float32", 512), ("float32", 797), ("complex128", 300)]:
        check(rng, target, "matmul", dtype, {"b": 1, "m": 531, "n": 1100, "k": k}, dense=True)


@pytest.mark.parametrize("target", GPUS)
def test_many_tiles_are_wider_on_a_gpu(rng, target):
    kernels = set()
    for b in (2, 33):
        check(rng, target, "matmul", "float32", {"b": b, "m": 65, "n": 211, "k": 19})
        kernels.add(control.kernel)
    assert len(kernels) == 2


@pytest.mark.parametrize("target", ALL)
def test_matmul_broadcasts_and_takes_vectors(rng, target):
    for shapes in [
        ((2, 1, 14, 15), (3, 15, 16)),
        ((0, 1, 4, 5), (3, 5, 6)),
        ((5,), (3, 5, 6)),
        ((3, 4, 5), (5,)),
        ((5,), (5,)),
    ]:
        a, b = (sample(rng, shape, "float32") for shape in shapes)
        assert_identical(compiled(STANDARD, target).matmul(a, b), np.asarray(a @ b))


@pytest.mark.parametrize("target", ALL)
def test_addmm_broadcasts_hides_nan_and_works_in_place(rng, target):
    addmm = compiled(STANDARD, target).addmm
    a, b, c = (sample(rng, (40, 40), "float32", dense=True) for _ in range(3))
    for bias in (c[0], c[:1], c[:, :1], c[0, 0, ...]):
        assert_identical(addmm(bias, a, b), bias + a @ b)
    nan = np.full_like(c, np.nan)
    assert_identical(addmm(nan, a, b, beta=0), a @ b)
    assert_identical(addmm(c, nan, b, alpha=0), c)
    assert_identical(addmm(c, a[:, :0], b[:0], beta=2), 2 * c)
    for out in (c, a):
        expected = (wide(c) + wide(a) @ wide(b)).astype("float32")
        addmm(c, a, b, out=out)
        assert_identical(out, expected)


@pytest.mark.parametrize("target", ALL)
@pytest.mark.parametrize("groups", [1, 3])
def test_conv2d(rng, target, groups):
    for batch in [(), (0,), (1,), (2,), (2, 2)]:
        kernel, stride, dilation = (tuple(map(int, rng.integers(1, 4, 2))) for _ in range(3))
        padding = tuple(map(int, rng.integers(0, 3, 2)))
        most = 12 if target in GPUS else 45
        depth, filters = rng.integers(1, most), groups * rng.choice([1, 2, 9, 20])
        x = sample(rng, (*batch, groups * depth, *rng.integers(7, most, 2)), "float32")
        weight = sample(rng, (filters, depth, *kernel), "float32")
        bias = sample(rng, (filters,), "float32") if rng.random() < 0.5 else None
        window = (stride, padding, dilation, groups)
        flat = x.reshape(int(np.prod(batch)), *x.shape[-3:])
        tensors = [t if t is None else torch.from_numpy(wide(t)) for t in (flat, weight, bias)]
        expected = torch.conv2d(*tensors, *window).numpy().astype("float32")
        conv2d = compiled("ops/windows.mlir", target).conv2d
        expected = expected.reshape(*batch, *expected.shape[1:])
        assert_writes(rng, expected, lambda out: conv2d(x, weight, bias, *window, out=out))


@pytest.mark.parametrize("target", ALL)
def test_contractions_that_users_write(rng, target):
    ops = compiled(AUTHORED, target)
    for m, n, d in [(3, 4, 2), (35, 70, 24), (70, 19, 40)]:
        q, k = sample(rng, (2, 2, m, d), "float32"), sample(rng, (2, 2, n, d), "float32")
        scores = np.where(np.tri(m, n), q @ k.swapaxes(2, 3) / 4, -np.inf).astype("float32")
        assert_identical(ops.scores(q, k, 0.25), scores)
        weights = torch.softmax(torch.from_numpy(wide(scores)), -1).numpy()
        np.testing.assert_allclose(ops.attend(q, k, k), weights @ k, atol=1e-5)
        w, scales = sample(rng, (n, d), "int8"), sample(rng, (n,), "float32")
        assert_identical(ops.quantized(q, w, scales), q @ (w * scales[:, None]).T)
        assert_identical(ops.gram(q), np.einsum("abci,abcj->ij", q, q))


@pytest.mark.parametrize("target", ALL)
def test_a_second_output_gets_what_the_first_held(rng, target):
    for m, k, n in [(3, 2, 4), (70, 40, 70), (2, 70001, 1), (2000, 3, 1)]:
        a, b, c = (rng.integers(-3, 4, s).astype("float32") for s in [(m, k), (k, n), (m, n)])
        before, old = c.copy(), np.empty_like(c)
        compiled(AUTHORED, target).replace_by_product(a, b, c, out=old)
        assert_identical(old, before)
        assert_identical(c, a @ b)


@pytest.mark.parametrize("target", ALL)
def test_an_empty_range_ends_a_reduction_at_once(target):
    count = compiled(AUTHORED, target).count_terms
    for dtype in ("int32", "float32"):
        for ranges, terms in [((2, 3, 4), 24), ((2**30, 0, 7), 0), ((2**15, 2**15, 0), 0)]:
            start = time.process_time()
            assert_identical(count(*ranges, out=np.ones(5, dtype)), np.full(5, terms, dtype))
            assert terms or time.process_time() - start < 1


@pytest.mark.parametrize("target", ALL)
def test_ops_made_of_calls(rng, target):
    ops = compiled(AUTHORED, target)
    for m, k, j, n in [(20, 30, 17, 25), (3, 0, 2, 4), (3, 2, 0, 4), (0, 2, 2, 4)]:
        a, b, c = (sample(rng, shape, "float16") for shape in [(m, k), (k, j), (j, n)])
        assert_identical(ops.chain(a, b, c), (wide(a) @ wide(b) @ wide(c)).astype("float16"))
    x, filters = sample(rng, (2, 4, 9, 12), "float32"), sample(rng, (10, 4, 3, 3), "float32")
    expected = torch.conv2d(
        torch.from_numpy(x.copy()), torch.from_numpy(filters.copy()), None, 2, 1
    )
    assert_identical(ops.convolve(x, filters.reshape(10, 36), 2), expected.flatten(2).numpy())
    v = sample(rng, (12,), "float32")
    assert_identical(ops.each_item(x, v), 1 + 2 * x @ v)


def test_a_callee_keeps_its_conditions():
    ops, ones = compiled(AUTHORED, "native"), np.ones((3, 3), "float32")
    with pytest.raises(ValueError, match="chain: in matmul, dimension k of 'b' must be 3, got 2"):
        ops.chain(ones[:0], ones[:2], ones)
    with pytest.raises(ValueError, match="convolve: in im2col, kernel, dilation and stride must"):
        ops.convolve(ones[None], ones.reshape(1, 9), 0)
    assert "ones" not in list(ops)


def test_the_first_overload_that_fits_runs():
    kind, x = compiled(AUTHORED, "native").kind, np.ones(2, "int32")
    assert [kind(x), kind(x, mode=1), kind(x / 2), *kind(x[None], mode=9)] == [1, 2, 2, 3]
    assert str(inspect.signature(kind)) == "(x, *, mode=0, out=None)"
    assert kind.__doc__.count("kind(") == 3
    with pytest.raises(ValueError, match="kind: no overload fits: mode < 5 does not hold"):
        kind(x, mode=5)
    with pytest.raises(ValueError, match="no overload takes these ranks, where 'x' has 3 dim"):
        kind(x[None, None])
    with pytest.raises(TypeError, match="'x' must be one of int8"):
        kind(x * 1j)
    with pytest.raises(TypeError, match="takes at most 1 positional"):
        kind(x, 1)


@pytest.mark.parametrize(
    ("name", "shapes", "message"),
    [
        ("matmul", [(0, 3), (4, 0)], "dimension k of 'b' must be 3, got 4"),
        ("matmul", [(2, 0, 3), (3, 3, 0)], r"\(3,\) does not broadcast to \(2,\)"),
        ("matmul", [(), (3,)], "no overload takes these ranks"),
        ("dot", [(0,), (1,)], "dimension k of 'y' must be 0, got 1"),
        ("baddbmm", [(), (2, 0, 1), (3, 1, 0)], "dimension batch of 'b' must be 2, got 3"),
        ("addmm", [(2,), (4, 0), (0, 3)], "dimension n of 'c' must be 3 or 1, got 2"),
        ("addmm", [(1, 1, 1), (1, 1), (1, 1)], "'c' must have at most 2 dimension"),
        ("conv2d", [(0, 3, 5, 5), (2, 4, 1, 1)], "dimension .*c.* of 'x' must be 4, got 3"),
        ("conv2d", [(3, 5, 5), (2, 3, 1, 1), (3,)], "of 'bias' must be 2, got 3"),
    ],
)
def test_sizes_that_disagree_are_named(name, shapes, message):
    op = compiled("ops/windows.mlir" if name == "conv2d" else STANDARD, "native")[name]
    with pytest.raises(opsmith.Error, match=f"{name}: .*{message}"):
        op(*(np.zeros(shape, "float32") for shape in shapes))


def test_calls_of_ops_with_a_for(rng):
    library = opsmith.jit("""
    opsmith.def @log_softmax(%x: f64[%n]) -> (%out: f64[%n]) {
      %t = temp f64[%n]
      call @softmax(%x) -> (%t)
      map %out[%i] {
        %v = load %t[%i] : f64
        %log = log %v : f64
        yield %log : f64
      }
    }
    opsmith.def @into(%x: f64[%m, %n], %y: inout f64[%p, %q]) { call @softmax(%x) -> (%y) }""")
    x, y = rng.random((5, 37)), np.zeros((5, 37))
    expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    np.testing.assert_allclose(library.log_softmax(x[0]), np.log(expected[0]), rtol=1e-13)
    library.into(x, y)
    np.testing.assert_allclose(y, expected, rtol=1e-13)
    with pytest.raises(ValueError, match="in softmax"):
        library.into(x, y[:4])


def test_only_the_batch_of_a_called_matmul_broadcasts():
    op = opsmith.jit("""
    opsmith.def @f(%a: f64[%m, %k], %b: f64[1, %n]) -> (%out: f64[%m, %n]) {
      call @matmul(%a, %b) -> (%out)
    }""").f
    assert op(np.ones((1, 1)), np.ones((1, 2))).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="must be 3, got 1"):
        op(np.ones((1, 3)), np.ones((1, 2)))


def test_a_chain_of_temps_that_are_read_twice_stays_small():
    link = """%t{1} = temp f64[%n]
    map %t{1}[%i] {{
      %u = load %t{0}[%i] : f64
      %v = load %t{0}[%i] : f64
      %sum = add %u, %v : f64
      yield %sum : f64
    }}
    """
    links = "".join(link.format(i, i + 1) for i in range(30))
    op = opsmith.jit(f"opsmith.def @f(%t0: inout f64[%n]) {{ {links} call @copy(%t0, %t30) }}").f
    x = np.ones(3)
    op(x)
    assert x.tolist() == [2**30] * 3


def test_a_false_when_passes_the_call_on_whatever_else_is_wrong():
    library = opsmith.jit("""
    opsmith.def @f(%x: inout f64[%n, %n]) when %n > 100 { call @fill(%x, 1) }
    opsmith.def @f(%x: inout f64[%m, %n]) { call @fill(%x, 2) }""")
    x = np.zeros((2, 3))
    library.f(x)
    assert (x == 2).all()
