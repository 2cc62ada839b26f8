"""The ops of examples/models.mlir, against PyTorch."""

import numpy as np
import pytest
import torch
from support import ALL, assert_identical, assert_writes, compiled, placed, sample
from torch.nn import functional

pytestmark = pytest.mark.parametrize("target", ALL)
IMAGES = [(2, 3, 5, 4), (1, 2, 9, 70), (1, 37, 6, 7), (0, 2, 5, 5)]


@pytest.fixture
def models(target):
    return compiled("examples/models.mlir", target)


def dense(array):
    return torch.from_numpy(array.copy(order="C"))


def images(rng, shapes=IMAGES):
    """Each in a random layout, and channels-last."""
    for shape in shapes:
        x = sample(rng, shape, "float32")
        yield x
        yield np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)


def check_move(rng, op, expected, x, *options):
    assert_writes(rng, expected.numpy(), lambda out: op(x, *options, out=out))
    assert_identical(op(x, *options, out=np.ones_like(x, shape=expected.shape)), expected.numpy())


def test_pads(rng, models):
    for x in images(rng):
        for padding in [(1, 1, 1, 1), (3, 0, 2, 4), (0, 0, 0, 0), (-1, 2, 3, -2)]:
            expected = functional.pad(dense(x), padding, value=9)
            check_move(rng, models.constant_pad, expected, x, padding, 9)
            expected = functional.pad(dense(x), padding, mode="reflect")
            check_move(rng, models.reflect_pad, expected, x, padding)


def test_tril(rng, models):
    for x in images(rng, [*IMAGES, (1, 2, 45, 67)]):
        for k in (0, -2, 5):
            check_move(rng, models.tril, dense(x).tril(k), x, k)


def test_pixel_shuffle(rng, models):
    for r in (1, 2, 3, 5):
        for x in images(rng, [(2, 2 * r * r, 3, 4), (1, r * r, 2, 70), (1, 20 * r * r, 2, 3)]):
            check_move(rng, models.pixel_shuffle, torch.pixel_shuffle(dense(x), r), x, r)


def test_max_pool2d(rng, models):
    for x in images(rng, IMAGES[:-1]):
        x[0, 0, :2, :3], x[0, 1, 3, 1] = -np.inf, np.nan
        for window in [(2, 2, 0), (3, 2, 1), ((2, 3), (1, 3), (1, 0))]:
            expected = functional.max_pool2d(dense(x), *window, return_indices=True)
            out = tuple(np.ones_like(x, each.numpy().dtype, shape=each.shape) for each in expected)
            for actual, wanted in zip(
                models.max_pool2d(x, *window, out=out), expected, strict=True
            ):
                assert_identical(actual, wanted.numpy())


def test_rms_norm(rng, models):
    for x in images(rng):
        weight, wide = sample(rng, x.shape[-1:], "float32"), dense(x).double()
        expected = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6) * dense(weight)
        np.testing.assert_allclose(models.rms_norm(x, weight), expected, 1e-6)


def test_rotary(rng, models):
    for x in images(rng, [(2, 3, 5, 4), (1, 2, 9, 70), (1, 3, 4, 128)]):
        cos, sin = (sample(rng, (x.shape[2], x.shape[3] // 2), "float32") for _ in range(2))
        turned = torch.complex(*dense(x).chunk(2, -1)) * torch.complex(dense(cos), dense(sin))
        check_move(rng, models.rotary, torch.cat([turned.real, turned.imag], -1), x, cos, sin)


def test_swiglu(rng, models):
    for x in images(rng):
        gate, up = 40 * x, sample(rng, x.shape, "float32")
        expected = functional.silu(dense(gate).double()) * dense(up)
        np.testing.assert_allclose(models.swiglu(gate, up), expected, 1e-6)


def test_embedding(rng, models):
    for width in (1, 5, 37, 300):
        table, ids = (
            sample(rng, (11, width), "float32"),
            placed(rng, rng.integers(0, 11, (3, 9)))[0],
        )
        expected = functional.embedding(dense(ids), dense(table)).numpy()
        assert_writes(rng, expected, lambda out: models.embedding(table, ids, out=out))


def test_scatter_add(rng, models):
    for width in (1, 5, 37):
        for ids in (rng.integers(0, 7, (20, width)), rng.integers(0, 7, (20, 1))):
            ids = np.broadcast_to(ids, (20, width))
            x, values = (sample(rng, (rows, width), "float32") for rows in (7, 20))
            expected = dense(x).scatter_add_(0, dense(ids), dense(values)).numpy()
            models.scatter_add(x, ids, values)
            assert_identical(x, expected)


def test_scatter_add_keeps_its_order_on_many_threads(rng, models):
    for shared in (1, 160):
        ids = np.broadcast_to(rng.integers(0, 3, (700, shared)), (700, 160))
        x, values = np.zeros((3, 160), "float32"), rng.random((700, 160), "float32")
        expected = x.copy()
        np.add.at(expected, (ids, np.arange(160)), values)
        models.scatter_add(x, ids, values)
        assert_identical(x, expected)


def test_one_bad_index_among_many_is_refused(rng, models):
    x, values = np.zeros((3, 7), "float32"), np.ones((9001, 7), "float32")
    for place, bad in [(0, 3), (31_000, -1), (values.size - 1, 2**40)]:
        ids = rng.integers(0, 3, values.shape)
        ids.flat[place] = bad
        with pytest.raises(IndexError, match="it comes from 'ids"):
            models.scatter_add(x, ids, values)
    assert not x.any()


def test_adam(rng, models):
    shapes = [(3, 70), (5,), (), (0, 2), (2, 3, 2, 2), (2, 3, 2, 2)]
    params = [sample(rng, shape, "float32") for shape in shapes]
    means, squares = ([np.zeros(shape, "float32") for shape in shapes] for _ in range(2))
    theirs = list(map(dense, params))
    optimizer = torch.optim.Adam(theirs, lr=0.1)
    for step in (1, 2, 3):
        grads = [sample(rng, shape, "float32") for shape in shapes]
        for param, grad in zip(theirs, grads, strict=True):
            param.grad = dense(grad)
        optimizer.step()
        models.adam(params, grads, means, squares, step, 0.1)
    for actual, expected in zip(params, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-5)
