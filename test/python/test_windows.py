"""im2col and col2im: -O0 against their definition, and every target against -O0."""

import numpy as np
import pytest
from support import CPUS, DTYPES, TARGETS, assert_identical, assert_writes, compiled, length, sample

from opsmith import ops

SOURCE = "ops/windows.mlir"


def random_call(rng):
    """Returns an image's shape, and its kernel, dilation, padding and stride."""
    while True:
        size = np.array([rng.integers(0, 9), length(rng)])
        kernel, dilation, padding = (rng.integers(*r, 2) for r in [(1, 4), (1, 3), (0, 4)])
        stride = rng.choice([1, 1, 2, 3, 4, 5], 2)
        if (size + 2 * padding > dilation * (kernel - 1)).all():
            batch = rng.choice([0, 1, 2, 2, 3], rng.integers(1, 4))
            return (*batch, *size), (kernel, dilation, padding, stride)


def pixel_numbers(shape, kernel, dilation, padding, stride):
    """For each entry of im2col's result, the flat number of its pixel, or -1 in the padding."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    padded = np.pad(numbers + 1, [(0, 0)] * (len(shape) - 2) + [(p, p) for p in padding]) - 1
    reach = dilation * (kernel - 1) + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (-2, -1))
    windows = windows[..., :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    count = windows.shape[-4] * windows.shape[-3]
    taps = np.moveaxis(windows, (-2, -1), (-4, -3))
    return taps.reshape(*shape[:-3], shape[-3] * kernel.prod(), count)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("library", ["reference", "standard", "simulator"])
def test_against_the_definition(rng, dtype, library):
    library = ops if library == "standard" else compiled(SOURCE, library)
    for _ in range(15):
        shape, window = random_call(rng)
        pixels = pixel_numbers(shape, *window)
        x = sample(rng, shape, dtype)
        assert_identical(library.im2col(x, *window), np.append(x, np.zeros(1, dtype))[pixels])

        col, sums = sample(rng, pixels.shape, dtype), np.zeros(x.size + 1, dtype)
        np.add.at(sums, pixels, col)
        assert_identical(library.col2im(col, shape[-2:], *window), sums[:-1].reshape(shape))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("target", TARGETS)
def test_against_the_reference(rng, target, dtype):
    fast, reference = compiled(SOURCE, target), compiled(SOURCE, "reference")

    def check(shape, window):
        x = sample(rng, shape, dtype)
        expected = reference.im2col(x, *window)
        assert_writes(rng, expected, lambda out: fast.im2col(x, *window, out=out))
        col = sample(rng, expected.shape, dtype)
        col *= np.array(0.37 if col.dtype.kind in "fc" else 1, dtype)  # so that order shows
        expected = reference.col2im(col, shape[-2:], *window)
        assert_writes(rng, expected, lambda out: fast.col2im(col, shape[-2:], *window, out=out))

    for _ in range(80):
        check(*random_call(rng))


@pytest.mark.parametrize("side,stride", [(57, 1), (131, 2), (2100, 1)])
@pytest.mark.parametrize("target", CPUS)
def test_results_beyond_the_cache_are_streamed_right(rng, target, side, stride):
    channels = 1 + (97 << 20) * stride**2 // (9 * 4 * side**2)
    x = rng.random((channels, side, side), "float32")
    expected = compiled(SOURCE, "reference").im2col(x, 3, 1, 1, stride)
    fast = compiled(SOURCE, target)
    assert_writes(rng, expected, lambda out: fast.im2col(x, 3, 1, 1, stride, out=out), dense=True)


def test_offsets_past_32_bits():
    memory = np.zeros(2**33, "uint8")
    x = np.lib.stride_tricks.as_strided(memory, (1, 2, 2), (0, 2**32 + 1, 2**31))
    ops.col2im(np.array([[1, 2, 3, 4]], "uint8"), 2, 1, out=x)
    assert memory[2**32 + 1 + 2**31] == 4
    assert ops.im2col(x, 1).tolist() == [[1, 2, 3, 4]]
