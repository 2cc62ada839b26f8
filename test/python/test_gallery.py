"""Each op of the gallery agrees with a NumPy model of it, on the CPU and in the GPU simulator."""

import math
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view as windows
from support import ROOT, compiled, placed

from opsmith import gallery

SOURCES = {
    name: (path.relative_to(ROOT).as_posix(), text)
    for path in (ROOT / "ops/gallery").glob("*.mlir")
    for text, name in re.findall(r"^(opsmith.def @(\w+).*?^})", path.read_text(), re.M | re.S)
}
CASES = {}


def case(make):
    """`make(rng)` gives the arguments of the op of that name, and its result."""
    CASES[make.__name__] = make


def normal_cdf(x):
    return np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


def softmax(scores, seen):
    weights = np.exp(scores) * seen
    return weights / weights.sum(-1, keepdims=True)


@case
def gelu(rng):
    x = rng.normal(size=(3, 37))
    return [x], x * normal_cdf(x)


@case
def rope(rng):
    x, positions = rng.normal(size=(2, 5, 6)), rng.integers(0, 999, 5)
    z = (x[..., :3] + 1j * x[..., 3:]) * np.exp(1j * positions[:, None] / 100 ** (np.arange(3) / 3))
    return [x, positions, 100.0], np.concatenate([z.real, z.imag], -1)


@case
def attention(rng):
    q, (k, v) = rng.normal(size=(2, 4, 5, 9)), rng.normal(size=(2, 2, 2, 7, 9))
    scores = 0.3 * q @ k.repeat(2, 1).swapaxes(2, 3)
    return [q, k, v, 0.3, 1], softmax(scores, np.tri(5, 7, 2)) @ v.repeat(2, 1)


@case
def local_attention(rng):
    (q, k, v), slopes = rng.normal(size=(3, 2, 3, 11, 4)), rng.random(3)
    back = np.subtract.outer(range(11), range(11))
    scores = 2 * np.tanh(q @ k.swapaxes(2, 3) / 4) - slopes[:, None, None] * back
    return [q, k, v, slopes, 3, 2.0], softmax(scores, (back >= 0) & (back < 3)) @ v


@case
def linear_cross_entropy(rng):
    x, weight, labels = rng.normal(size=(6, 5)), rng.normal(size=(19, 5)), rng.integers(0, 19, 6)
    return [x, weight, labels], -np.log(softmax(x @ weight.T, 1)[range(6), labels])


@case
def group_norm(rng):
    x, (weight, bias) = rng.normal(size=(2, 6, 3, 5)), rng.normal(size=(2, 6))
    groups = x.reshape(4, -1)
    unit = (groups - groups.mean(1)[:, None]) / np.sqrt(groups.var(1) + 1e-5)[:, None]
    return [x, 2, weight, bias], unit.reshape(x.shape) * weight[:, None, None] + bias[:, None, None]


@case
def matmul_int8(rng):
    a, b = rng.integers(-128, 128, (2, 9, 70), "int8")
    return [a, b], np.int32(a) @ np.int32(b).T


@case
def matvec_int4(rng):
    packed, x = rng.integers(0, 256, (5, 3, 16), "uint8"), rng.normal(size=96)
    scales = np.float16(rng.random((5, 3)))
    weights = (np.float64(np.concatenate([packed & 15, packed >> 4], 2)) - 8) * scales[..., None]
    return [packed, scales, x], weights.reshape(5, 96) @ x


@case
def embedding_bag(rng):
    table, ids = rng.normal(size=(7, 19)), rng.integers(0, 7, 9)
    bags = [table[bag].sum(0) for bag in np.split(ids, [4, 4])]
    return [table, ids, np.array([0, 4, 4, 9])], np.array(bags)


@case
def selective_scan(rng):
    (u, delta), a, (b, c) = rng.random((2, 2, 6, 3)), -rng.random((3, 5)), rng.random((2, 2, 6, 5))
    state, out = np.zeros((2, 3, 5)), np.empty_like(u)
    for t in range(6):
        step = delta[:, t, :, None]
        state = np.exp(step * a) * state + step * u[:, t, :, None] * b[:, t, None]
        out[:, t] = (state * c[:, t, None]).sum(2)
    return [u, delta, a, b, c], out


def philox_word(counter, key):
    words, keys = [counter, 0, 0, 0], [key % 2**32, key >> 32]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [second[0] ^ words[1] ^ keys[0], second[1], first[0] ^ words[3] ^ keys[1], first[1]]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words[0]


@case
def dropout(rng):
    assert philox_word(0, 0) == 0x6627E8D5  # The known answer of Random123.
    x, seed = rng.normal(size=(3, 21)), 2**63 + 5
    draws = np.reshape([philox_word(i, seed) >> 8 for i in range(x.size)], x.shape) / 2**24
    return [x, 0.25, seed], np.where(draws >= 0.25, x / 0.75, 0)


@case
def topk(rng):
    x = rng.integers(0, 9, (4, 30))
    places = np.argsort(-x, kind="stable")[:, :7]
    return [x, 7], (np.take_along_axis(x, places, 1), places)


@case
def blur(rng):
    x, taps = rng.normal(size=(4, 23)), rng.random(5)
    return [x, taps], windows(np.pad(x, 2, "edge"), (5, 5)) @ taps @ taps


@case
def harris(rng):
    x, sobel = rng.normal(size=(9, 24)), np.outer([1, 2, 1], [-1, 0, 1]) / 12
    dx, dy = ((windows(x, (3, 3)) * taps).sum((2, 3)) for taps in (sobel, sobel.T))
    xx, yy, xy = (windows(each, (3, 3)).sum((2, 3)) for each in (dx * dx, dy * dy, dx * dy))
    return [x], xx * yy - xy**2 - 0.04 * (xx + yy) ** 2


@case
def resize(rng):
    def weights(m, n):
        places = (np.arange(m) + 0.5) * n / m - 0.5
        return np.array([np.interp(places, range(n), row) for row in np.eye(n)])

    x = rng.normal(size=(5, 12, 3))
    return [x, (11, 7)], np.einsum("hwc,hi,wj->ijc", x, weights(11, 5), weights(7, 12))


@case
def mix_channels(rng):
    x, matrix = (
        rng.integers(0, 256, (3, 41, 3), "uint8"),
        np.float32(rng.integers(-2, 5, (3, 3)) / 4),
    )
    return [x, matrix], np.uint8(np.clip(np.rint(x @ matrix.T), 0, 255))


@case
def histogram(rng):
    x = rng.integers(0, 256, (20, 41), "uint8")
    return [x], np.bincount(x.ravel(), minlength=256)


@case
def integral_image(rng):
    x = rng.integers(0, 256, (20, 41), "uint8")
    return [x], np.int32(x.cumsum(0).cumsum(1))


@case
def heat_step(rng):
    x = rng.normal(size=(3, 4, 21))
    around = sum(np.roll(np.pad(x, 1), step, axis) for step in (-1, 1) for axis in range(3))
    return [x, 0.1], x + 0.1 * (around[1:-1, 1:-1, 1:-1] - 6 * x)


@case
def nbody(rng):
    positions, masses = rng.normal(size=(21, 3)), rng.random(21)
    apart = positions - positions[:, None]
    strength = masses / ((apart**2).sum(2) + 0.01) ** 1.5
    return [positions, masses, 0.01], (apart * strength[..., None]).sum(1)


@case
def spmv(rng):
    values, columns, x = rng.normal(size=40), rng.integers(0, 9, 40), rng.normal(size=9)
    rows = [row.sum() for row in np.split(values * x[columns], [3, 3])]
    return [values, columns, np.array([0, 3, 3, 40]), x], np.array(rows)


@case
def black_scholes(rng):
    spot, strike, years = 1 + rng.random((3, 37))
    d1 = (np.log(spot / strike) + (0.05 + 0.3**2 / 2) * years) / (0.3 * np.sqrt(years))
    d2 = d1 - 0.3 * np.sqrt(years)
    price = spot * normal_cdf(d1) - strike * np.exp(-0.05 * years) * normal_cdf(d2)
    return [spot, strike, years, 0.05, 0.3], price


@case
def mandelbrot(rng):
    def steps(c):
        z, count = 0, 0
        while count < 20 and abs(z) <= 2:
            z, count = z * z + c, count + 1
        return count

    xs, ys = rng.uniform(-2, 1, 19), rng.uniform(-1, 1, 7)
    return [xs, ys, 20], np.int32(np.vectorize(steps)(xs + 1j * ys[:, None]))


@case
def tridiagonal(rng):
    lower, diagonal, upper, x = rng.random((4, 3, 13))
    rhs = (diagonal + 2) * x
    rhs[:, 1:] += lower[:, 1:] * x[:, :-1]
    rhs[:, :-1] += upper[:, :-1] * x[:, 1:]
    return [lower, diagonal + 2, upper, rhs], x


@case
def hamming(rng):
    a, b = rng.integers(0, 2**64, (2, 9, 3), "uint64")
    return [a, b], np.unpackbits((a[:, None] ^ b).view("uint8"), 2).sum(2, "int32")


def test_every_op_has_a_case():
    assert sorted(CASES) == sorted(SOURCES) == sorted(gallery.__all__)


@pytest.mark.parametrize("target", ["package", "reference", "simulator"])
@pytest.mark.parametrize("name", CASES)
def test_an_op_agrees_with_its_model(name, target, rng):
    arguments, expected = CASES[name](rng)
    ops = gallery if target == "package" else compiled(SOURCES[name][0], target)
    for dense in (True, False):
        laid_out = [placed(rng, a, dense)[0] if isinstance(a, np.ndarray) else a for a in arguments]
        results = getattr(ops, name)(*laid_out)
        pairs = zip(results, expected, strict=True) if name == "topk" else [(results, expected)]
        for actual, wanted in pairs:
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(actual, wanted, rtol=1e-10, atol=1e-12)


def test_an_op_fits_on_a_screen():
    assert max(len(text.splitlines()) for _, text in SOURCES.values()) <= 25
