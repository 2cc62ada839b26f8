"""Which path each kind of op takes in each layout. A fast path that stops matching fails here.

| Path      | The call ran                                                  |
|-----------|---------------------------------------------------------------|
| small     | the plain loops that are set aside for a handful of elements  |
| scalar    | the general nest, which takes any strides                     |
| vector    | a nest in vectors                                             |
| lockstep  | a nest in which each lane runs an iteration and its loops     |
| tile copy | a copy that transposes or interleaves a tile with shuffles    |
| tiles     | a contraction's microkernel                                   |
| split     | a long reduction in pieces                                    |
| blocks    | a loop in blocks of rows                                      |
"""

import numpy as np
import pytest
from paths import flagged, paths_taken

BASIC, WINDOWS, LISTS = "ops/basic.mlir", "ops/windows.mlir", "ops/lists.mlir"
REDUCTIONS, PRODUCTS, SHAPES = "ops/reductions.mlir", "ops/products.mlir", "ops/shapes.mlir"
MODELS, SPELLINGS = "examples/models.mlir", "examples/spellings.mlir"


def rows(*shape):
    return np.ones(shape, "float32")


def stored(order, *shape):
    """Its axes lie in memory in that order, outermost first."""
    return rows(*(shape[axis] for axis in order)).transpose(np.argsort(order))


def transposed(m, n):
    return stored((1, 0), m, n)


def channels_last(*shape):
    return stored((0, 2, 3, 1), *shape)


def spaced(m, n):
    return rows(m, 7 * n)[:, ::7]


def ids(*shape):
    return np.zeros(shape, "int64")


A, IMAGES, FILTERS = rows(96, 96), rows(2, 16, 24, 24), rows(16, 16, 3, 3)
# The source, the op, the layout, its arguments, and all the paths that the call takes.
TABLE = [
    (BASIC, "copy", "tiny", [rows(8), rows(8)], "small"),
    (BASIC, "copy", "rows", [rows(96, 96), A], "vector"),
    (BASIC, "copy", "both transposed", [transposed(96, 96), transposed(96, 96)], "vector"),
    (BASIC, "copy", "a broadcast column", [rows(96, 96), rows(96, 1)], "vector"),
    (BASIC, "copy", "transposing", [rows(96, 96), transposed(96, 96)], "tile copy"),
    (BASIC, "copy", "spaced", [spaced(96, 96), A], "scalar"),
    (BASIC, "eye", "rows", [96], "vector"),
    (WINDOWS, "im2col", "rows", [IMAGES, 3, 1, 1], "vector"),
    (WINDOWS, "im2col", "stride 2", [IMAGES, 3, 1, 1, 2], "vector"),
    (WINDOWS, "col2im", "rows", [rows(2, 144, 576), 24, 3, 1, 1], "vector"),
    (WINDOWS, "conv2d", "rows", [IMAGES, FILTERS], "tiles"),
    (WINDOWS, "conv2d", "channels last", [channels_last(2, 16, 24, 24), FILTERS], "tiles"),
    (LISTS, "stack", "first axis", [[A, A, A], 0], "vector"),
    (LISTS, "stack", "last axis", [[A, A, A], 2], "tile copy"),
    (LISTS, "concat", "rows", [[A, rows(96, 40)], 1], "vector"),
    (REDUCTIONS, "sum", "along rows", [A, 1], "vector"),
    (REDUCTIONS, "sum", "down columns", [A, 0], "vector"),
    (REDUCTIONS, "sum", "one long row", [rows(1 << 18), 0], "split, vector"),
    (REDUCTIONS, "sum", "all of a transpose", [transposed(512, 512)], "split, vector"),
    (SHAPES, "flip", "along rows", [A, 1], "vector"),
    (SHAPES, "permute", "transposing", [A, (1, 0)], "tile copy"),
    (SHAPES, "roll", "rows", [A, 40], "vector"),
    (REDUCTIONS, "softmax", "along rows", [A, 1], "vector"),
    (REDUCTIONS, "softmax", "down columns", [A, 0], "vector"),
    (REDUCTIONS, "layer_norm", "rows", [A, rows(96), rows(96)], "vector"),
    (
        REDUCTIONS,
        "layer_norm",
        "transposed",
        [transposed(96, 96), rows(96), rows(96)],
        "tile copy, vector",
    ),
    (PRODUCTS, "matmul", "tiny", [rows(3, 3), rows(3, 3)], "small"),
    (PRODUCTS, "matmul", "rows", [A, A], "tiles"),
    (PRODUCTS, "matmul", "transposed", [A, transposed(96, 96)], "tile copy, tiles"),
    (PRODUCTS, "matmul", "one row", [rows(1, 96), A], "vector"),
    ("examples/gpt2/gpt2.mlir", "linear", "no bias", [rows(1, 96), transposed(96, 96)], "vector"),
    (PRODUCTS, "mv", "rows", [A, rows(96)], "vector"),
    (PRODUCTS, "addmm", "rows", [rows(96), A, A], "tiles"),
    (MODELS, "reflect_pad", "rows", [IMAGES, 2], "vector"),
    (MODELS, "tril", "rows", [A], "vector"),
    (MODELS, "max_pool2d", "rows", [IMAGES, 2], "lockstep"),
    (MODELS, "embedding", "rows", [A, ids(96)], "vector"),
    (
        MODELS,
        "scatter_add",
        "one index for a row",
        [rows(96, 96), np.broadcast_to(ids(96, 1), (96, 96)), A],
        "vector",
    ),
    (SPELLINGS, "in_for", "rows", [rows(3, 96, 96), rows(3, 96, 96)], "tiles"),
    (SPELLINGS, "by_element", "rows", [A, A], "tile copy, tiles"),
    (SPELLINGS, "accumulate", "rows", [rows(96, 96), A, A], "tiles"),
    (SPELLINGS, "weighted", "rows", [A, A, rows(96), A], "tiles"),
    (SPELLINGS, "divided", "rows", [A, A, 2], "tiles"),
    (SPELLINGS, "commutator", "rows", [A, A], "tiles"),
    (SPELLINGS, "gated", "rows", [A, A, A], "tiles"),
    (SPELLINGS, "over_heads", "rows", [rows(3, 96, 96), rows(3, 96, 96)], "tiles"),
    (
        SPELLINGS,
        "scaled_groups",
        "rows",
        [rows(3, 96, 32), rows(3, 32, 96), *[rows(3, 96)] * 2],
        "tiles",
    ),
    (SPELLINGS, "quadratic_form", "rows", [A, A], "blocks, tiles, vector"),
    (SPELLINGS, "distances", "rows", [A, A], "tiles, vector"),
    (SPELLINGS, "each_item", "rows", [[A, A, rows(50, 96)], A], "tiles"),
    (SPELLINGS, "best_match", "rows", [A, A], "blocks, tiles, vector"),
    (SPELLINGS, "two_layers", "rows", [rows(4, 50, 96), A, A], "blocks, tiles"),
    (SPELLINGS, "two_layers", "one row", [rows(96), A, A], "blocks, vector"),
    (SPELLINGS, "attention", "rows", [A, A, A], "blocks, tile copy, tiles, vector"),
    (SPELLINGS, "conv_transpose", "rows", [IMAGES, FILTERS], "blocks, tile copy, tiles, vector"),
]


@pytest.mark.parametrize(
    ("source", "op", "arguments", "expected"),
    [pytest.param(row[0], row[1], *row[3:], id=f"{row[1]}, {row[2]}") for row in TABLE],
)
def test_the_call_takes_its_path(source, op, arguments, expected):
    # Every x86-64 machine runs this instruction set, so the table holds wherever the tests do.
    call = flagged(source, "x86-64-v2")[op]
    assert paths_taken(lambda: call(*arguments)) == set(expected.split(", "))
