"""Times the products of examples/spellings.mlir beside the calls of `matmul` that do their work."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from race import ROUNDS
from timing import best_seconds

import opsmith

np = import_module("numpy")
ROOT = Path(__file__).parents[2]


def random(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, "float32")


def cases() -> list[tuple[str, list[Any], list[list[Any]]]]:
    """Each op, its arguments, and the factors of the products in it."""
    a, b, c = random(3, 768, 768)
    batch, heads, wide = random(16, 256, 256), random(8, 1024, 64), random(768, 3072)
    keys, scores = heads.swapaxes(1, 2), random(8, 1024, 1024)
    return [
        ("in_for", [batch, batch], [[batch, batch]]),
        ("by_element", [a, b], [[a, b]]),
        ("accumulate", [c.copy(), a, b], [[a, b]]),
        ("weighted", [a, b, c[0], c], [[a, b]]),
        ("divided", [a, b, 3], [[a, b]]),
        ("commutator", [a, b], [[a, b], [b, a]]),
        ("gated", [a, b, c], [[a, b], [a, c]]),
        ("over_heads", [batch, batch], [[batch, batch]]),
        ("scaled_groups", [batch, batch, *[batch[:, 0].copy()] * 2], [[batch, batch]]),
        ("quadratic_form", [a, b], [[a, b]]),
        ("distances", [a, b], [[a, b]]),
        ("best_match", [a, b], [[a, b]]),
        ("each_item", [list(batch), batch[0]], [[batch, batch[0]]]),
        ("two_layers", [a, wide, wide.T.copy()], [[a, wide], [wide, wide.T.copy()]]),
        ("attention", [heads] * 3, [[heads, keys], [scores, heads]]),
        (
            "conv_transpose",
            [random(8, 64, 56, 56), random(64, 64, 3, 3)],
            [[random(576, 64), random(8, 64, 3136)]],
        ),
    ]


def into_its_result(op: Any, arguments: list[Any]) -> Callable[[], object]:
    result = op(*arguments)
    return partial(op, *arguments) if result is None else partial(op, *arguments, out=result)


def main() -> None:
    ops = opsmith.jit(ROOT / "examples/spellings.mlir")
    matmul = opsmith.jit(ROOT / "ops/products.mlir")["matmul"]
    print("| Op | First tensor | µs | Its products alone, µs | Ratio |\n|---|---|--:|--:|--:|")
    for name, arguments, products in cases():
        calls = [into_its_result(ops[name], arguments)]
        calls += [into_its_result(matmul, factors) for factors in products]
        own, *alone = np.min([[best_seconds(call) for call in calls] for _ in range(ROUNDS)], 0)
        shape = "x".join(map(str, np.shape(arguments[0])))
        cells = [
            name,
            shape,
            f"{own * 1e6:,.0f}",
            f"{sum(alone) * 1e6:,.0f}",
            f"{own / sum(alone):.2f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
