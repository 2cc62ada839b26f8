"""What `opsmith gradient` prints compiles, and gives the numbers of the derived gradient."""

import numpy as np
import pytest
from commands import output_of
from support import OPSMITH, ROOT

import opsmith

NETWORKS, NUMERICS = "gallery/networks", "gallery/numerics"
IDS, OFFSETS = np.array([2, 0, 3, 3, 1]), np.array([0, 2, 2, 5])
# The source of each op, and the arguments of its gradient. A tuple is the shape of a random tensor.
CASES = {
    "blur": ("gallery/images", (5, 6), (3,), (5, 6)),
    "harris": ("gallery/images", (7, 8), (3, 4)),
    "resize": ("gallery/images", (4, 5, 2), [7, 3], (7, 3, 2)),
    "gelu": (NETWORKS, (3, 5), (3, 5)),
    "rope": (NETWORKS, (2, 5, 6), IDS, 100.0, (2, 5, 6)),
    "attention": (NETWORKS, (2, 4, 3, 5), (2, 2, 6, 5), (2, 2, 6, 5), 0.3, 1, (2, 4, 3, 5)),
    "linear_cross_entropy": (NETWORKS, (5, 3), (4, 3), IDS, (5,)),
    "group_norm": (NETWORKS, (2, 6, 5), 2, (6,), (6,), 1e-5, (2, 6, 5)),
    "embedding_bag": (NETWORKS, (4, 2), IDS, OFFSETS, (3, 2)),
    "selective_scan": (NETWORKS, (2, 5, 3), (2, 5, 3), (3, 4), (2, 5, 4), (2, 5, 4), (2, 5, 3)),
    "dropout": (NETWORKS, (3, 9), 0.4, 7, (3, 9)),
    "heat_step": (NUMERICS, (3, 4, 5), 0.1, (3, 4, 5)),
    "nbody": (NUMERICS, (5, 3), (5,), 0.1, (5, 3)),
    "spmv": (NUMERICS, (5,), IDS, OFFSETS, (4,), (3,)),
    "black_scholes": (NUMERICS, (5,), (5,), (5,), 0.05, 0.3, (5,)),
    "tridiagonal": (NUMERICS, *[(2, 6)] * 5),
    "matmul": ("products", (2, 3, 4), (4,), (2, 3)),
    "amax": ("reductions", (3, 4), [1], (3,)),
    "cumsum": ("reductions", (3, 4), 1, (3, 4)),
    "layer_norm": ("reductions", (3, 4), (4,), (4,), 1e-5, (3, 4)),
    "pad": ("shapes", (3, 4), [1, 0], [0, 2], 0.5, (4, 6)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_printed_gradient_equals_the_derived_one(name, rng, tmp_path):
    stem, *given = CASES[name]
    source = ROOT / f"ops/{stem}.mlir"
    arguments = [rng.uniform(0.5, 1.5, each) if isinstance(each, tuple) else each for each in given]
    printed = output_of(OPSMITH, "gradient", source, name)
    results = []
    for number, gradient in enumerate([printed, f"opsmith.gradient @{name}_grad of @{name}"]):
        path = tmp_path / f"source{number}.mlir"
        path.write_text(source.read_text() + gradient)
        result = getattr(opsmith.jit(path, reference=True), f"{name}_grad")(*arguments)
        results.append(result if isinstance(result, tuple) else (result,))
    for actual, expected in zip(*results, strict=True):
        assert expected.any()
        np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-14, equal_nan=False)
