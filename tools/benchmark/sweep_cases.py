"""A call of each standard op at any size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Takes a shape, and returns an input in the dtype and the layout that are being swept.
Take = Callable[..., Any]


@dataclass(frozen=True)
class Series:
    """`arguments(take, m, n)` makes a call whose largest tensor has about m by n elements."""

    op: str
    arguments: Callable[[Take, int, int], list[Any]]
    dtypes: tuple[str, ...]
    label: str = ""
    # The work for each element, if that grows with the size.
    depth: Callable[[int, int], int] = lambda m, n: 1


ANY = ("float32", "uint8", "complex128")
NUMBERS = ("float32", "int16", "complex128")
FLOATS = ("float32", "float16", "float64")
INEXACT = ("float32", "complex128")


def dominant(matrices: Any) -> Any:
    """A copy in the same order, whose diagonal makes it positive definite."""
    copy, diagonal = matrices.copy(order="K"), range(matrices.shape[-1])
    copy[..., diagonal, diagonal] = 2 * matrices.shape[-1]
    return copy


def result(like: Any) -> Any:
    return like.copy(order="C")


def third(side: int) -> int:
    return max(1, side // 3)


def halves(side: int) -> list[int]:
    return [side // 2, side - side // 2]


def linear_algebra(op: str) -> list[Series]:
    def arguments(take: Take, *shape: int) -> list[Any]:
        return [dominant(take(*shape)), take(*shape)][: 1 + (op in ("solve", "lstsq"))]

    return [
        Series(op, lambda take, m, _: arguments(take, m, m), INEXACT, depth=lambda m, _: m),
        Series(op, lambda take, m, n: arguments(take, m * n, 4, 4), INEXACT[:1], "of 4x4 items"),
    ]


def product(op: str, arguments: Callable[[Take, int, int], list[Any]]) -> Series:
    return Series(op, arguments, NUMBERS, depth=lambda m, n: n)


def along_both_axes(op: str, dtypes: tuple[str, ...]) -> list[Series]:
    return [
        Series(op, lambda take, m, n: [take(m, n), 0], dtypes, "along axis 0"),
        Series(op, lambda take, m, n: [take(m, n), 1], dtypes, "along axis 1"),
    ]


SERIES = [
    Series("eye", lambda take, m, n: [m, n], ANY),
    Series("fill", lambda take, m, n: [take(m, n), 1], ANY),
    Series("copy", lambda take, m, n: [result(take(m, n)), take(m, n)], ANY),
    Series(
        "setitem", lambda take, m, n: [result(take(m, n + 1)), (..., slice(n)), take(m, n)], ANY
    ),
    Series("im2col", lambda take, m, n: [take(1, third(m), third(n)), 3, 1, 1], ANY),
    Series(
        "col2im",
        lambda take, m, n: [take(9, third(m) * third(n)), (third(m), third(n)), 3, 1, 1],
        ANY,
    ),
    Series("stack", lambda take, m, n: [[take(m, third(n)) for _ in range(3)], 0], ANY),
    Series("stack", lambda take, m, n: [[take(m, third(n)) for _ in range(3)], 2], ANY, "last"),
    Series("unstack", lambda take, m, n: [take(3, m, third(n)), 0], ANY),
    Series("unstack", lambda take, m, n: [take(m, third(n), 3), 2], ANY, "last"),
    Series("concat", lambda take, m, n: [[take(m, part) for part in halves(n)], 1], ANY),
    Series("split", lambda take, m, n: [take(m, n), halves(n), 1], ANY),
    Series("permute", lambda take, m, n: [take(m, n), (1, 0)], ANY),
    Series("flip", lambda take, m, n: [take(m, n), 1], ANY),
    Series("roll", lambda take, m, n: [take(m, n), 1], ANY),
    Series("pad", lambda take, m, n: [take(m, n), 1, 1], ANY),
    *along_both_axes("sum", NUMBERS),
    *along_both_axes("amax", ("float32", "uint8", "float64")),
    *along_both_axes("argmax", ("float32", "uint8", "float64")),
    *along_both_axes("cumsum", NUMBERS),
    *along_both_axes("softmax", FLOATS),
    Series("layer_norm", lambda take, m, n: [take(m, n), take(n), take(n)], FLOATS),
    Series("dot", lambda take, m, n: [take(m * n), take(m * n)], NUMBERS),
    Series("mv", lambda take, m, n: [take(m, n), take(n)], NUMBERS),
    Series("addmv", lambda take, m, n: [take(m), take(m, n), take(n)], NUMBERS),
    Series("outer", lambda take, m, n: [take(m), take(n)], NUMBERS),
    Series("addr", lambda take, m, n: [take(m, n), take(m), take(n)], NUMBERS),
    product("matmul", lambda take, m, n: [take(m, n), take(n, n)]),
    product("addmm", lambda take, m, n: [take(n), take(m, n), take(n, n)]),
    product("baddbmm", lambda take, m, n: [take(n), take(2, m, n), take(2, n, n)]),
    product("addbmm", lambda take, m, n: [take(n), take(2, m, n), take(2, n, n)]),
    Series("conv2d", lambda take, m, n: [take(8, m, n), take(8, 8, 3, 3), None, 1, 1], INEXACT),
    *(
        series
        for names in (
            "lu_factor solve inv cholesky det slogdet logdet",
            "qr svd pinv lstsq eigh eig",
        )
        for name in names.split()
        for series in linear_algebra(name)
    ),
]
