"""The gallery's ops as plain loops in Python give what their twins give, and as fast."""

import importlib.util
import time

import numpy as np
import pytest
from support import ROOT

from opsmith import gallery

spec = importlib.util.spec_from_file_location("loops", ROOT / "examples/gallery_loops.py")
spec.loader.exec_module(loops := importlib.util.module_from_spec(spec))
RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, "float32")


def uniform(low, high, *shape):
    return RNG.uniform(low, high, shape).astype("float32")


def integers(dtype, *shape):
    return RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def starts(count, mean):
    return np.concatenate([[0], RNG.integers(0, 2 * mean + 1, count).cumsum()])


def bags(n):
    offsets = starts(n, 30)
    return normal(8 * n, 64), RNG.integers(0, 8 * n, offsets[-1]), offsets


def sparse(n):
    offsets = starts(64 * n, 25)
    return normal(offsets[-1]), RNG.integers(0, 16 * n, offsets[-1]), offsets, normal(16 * n)


# The arguments of each op for a size n. At 1,000 a call takes from 1 to 20 ms.
ARGUMENTS = {
    "gelu": lambda n: (normal(n, 2 * n),),
    "rope": lambda n: (normal(32, n, 128), np.arange(n), 1e4),
    "attention": lambda n: (normal(1, 6, n, 64), *normal(2, 1, 3, n, 64), 0.125, True),
    "local_attention": lambda n: (*normal(3, 1, 4, n, 64), uniform(0, 0.1, 4), n // 4, 5.0),
    "linear_cross_entropy": lambda n: (normal(n, 128), normal(2 * n, 128) / 4, np.arange(n)),
    "group_norm": lambda n: (normal(4, 320, n, 2), 32, normal(320), normal(320)),
    "matmul_int8": lambda n: (integers("int8", n // 2, n), integers("int8", n, n)),
    "matvec_int4": lambda n: (
        integers("uint8", 8 * n, 128, 16),
        uniform(0, 0.1, 8 * n, 128).astype("float16"),
        normal(4096),
    ),
    "embedding_bag": lambda n: bags(4 * n),
    "selective_scan": lambda n: (
        normal(1, 256, n),
        uniform(0, 0.2, 1, 256, n),
        uniform(-4, 0, n, 16),
        *normal(2, 1, 256, 16),
    ),
    "dropout": lambda n: (normal(n, n), 0.25, 2**62 + 5),
    "topk": lambda n: (normal(64, 20 * n), 20),
    "blur": lambda n: (normal(n, 2 * n), normal(7)),
    "harris": lambda n: (normal(n, 2 * n),),
    "resize": lambda n: (normal(n // 2, n // 2, 3), (2 * n // 3, n)),
    "mix_channels": lambda n: (integers("uint8", n, 2 * n, 3), np.float32(np.tri(3) / 4)),
    "histogram": lambda n: (integers("uint8", 2 * n, 2 * n),),
    "integral_image": lambda n: (integers("uint8", n, 2 * n),),
    "heat_step": lambda n: (normal(n // 8, n // 8, 256), 0.1),
    "nbody": lambda n: (normal(3 * n, 3), uniform(1, 2, 3 * n), 0.01),
    "spmv": sparse,
    "black_scholes": lambda n: (*uniform(1, 9, 3, n * n), 0.02, 0.3),
    "mandelbrot": lambda n: (np.linspace(-2, 0.7, n // 2), np.linspace(-1.2, 1.2, n // 2), 100),
    "tridiagonal": lambda n: (
        normal(4 * n, 256),
        uniform(9, 10, 4 * n, 256),
        *normal(2, 4 * n, 256),
    ),
    "hamming": lambda n: (integers("int64", n // 2, 4), integers("int64", 4 * n, 4)),
}


def seconds(op, arguments):
    start = time.perf_counter()
    op(*arguments)
    return time.perf_counter() - start


@pytest.mark.alone
@pytest.mark.unsanitized
@pytest.mark.parametrize("name", gallery.__all__)
def test_loops_match_their_twin(name):
    op, twin = getattr(loops, name), getattr(gallery, name)
    for n in (37, 1000):
        arguments = ARGUMENTS[name](n)
        results = [each(*arguments) for each in (op, twin)]
        for actual, expected in zip(
            *(x if isinstance(x, tuple) else [x] for x in results), strict=True
        ):
            # A point on the edge of the Mandelbrot set depends on which multiply-adds are fused.
            allowed = 0.005 * actual.size * (name == "mandelbrot")
            bound = 1e-4 * np.abs(expected).max() * (expected.dtype.kind == "f")
            assert actual.shape == expected.shape
            assert (~(np.abs(actual - expected.astype("float64")) <= bound)).sum() <= allowed

    # They take turns, and the best time of each counts. A busy machine needs more turns.
    best = np.full(2, np.inf)
    for turn in range(200):
        best = np.minimum(best, [seconds(each, arguments) for each in (op, twin)])
        if turn >= 10 and best[0] <= 1.1 * best[1]:
            break
    assert best[0] <= 1.1 * best[1]
