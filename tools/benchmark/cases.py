"""What the benchmark times. An implementation writes into a result that exists, if it can."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any

Shape = tuple[int, ...]
# Called with the library's module, the result, and the inputs.
Implementation = Callable[..., Any]
LIBRARIES = ["opsmith", "torch", "numpy"]


@dataclass(frozen=True)
class Case:
    name: str
    shapes: list[Shape]  # of the result, and then of the inputs
    implementations: dict[str, Implementation]
    result_dtype: str = "float32"
    input_dtype: str = "float32"
    flops: int = 0  # of a case that is bound by arithmetic
    slack: float = 0  # the absolute error allowed in a case whose terms cancel
    has_gpu_code: bool = True


def spelled(shape: Shape) -> str:
    return "x".join(map(str, shape))


def eye(n: int) -> Case:
    def with_numpy(np: Any, out: Any) -> None:
        out.fill(0)
        np.fill_diagonal(out, 1)

    return Case(
        f"eye {n}",
        [(n, n)],
        {
            "opsmith": lambda ops, out: ops.eye(n, out=out),
            "torch": lambda torch, out: torch.eye(n, out=out),
            "numpy": with_numpy,
        },
    )


def fill(n: int) -> Case:
    return Case(
        f"fill {n}x{n}",
        [(n, n)],
        {
            "opsmith": lambda ops, out: ops.fill(out, 1.5),
            "torch": lambda _, out: out.fill_(1.5),
            "numpy": lambda _, out: out.fill(1.5),
        },
    )


def copy(n: int, how: str = "", dtype: str = "float32") -> Case:
    def view(x: Any) -> Any:
        return x.T if how == "transposed" else x

    return Case(
        f"copy {n}x{n} {how}".strip(),
        [(n, n), (n, n)],
        {
            "opsmith": lambda ops, out, x: ops.copy(out, view(x)),
            "torch": lambda _, out, x: out.copy_(view(x)),
            "numpy": lambda np, out, x: np.copyto(out, view(x)),
        },
        dtype,
    )


def count_windows(side: int, kernel: int, dilation: int, padding: int, stride: int) -> int:
    return (side + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1


def windows(image: Shape, kernel: int, dilation: int, padding: int, stride: int) -> list[Case]:
    batch, channels, side, _ = image
    across = count_windows(side, kernel, dilation, padding, stride)
    columns = (batch, channels * kernel**2, across**2)
    window = [(value, value) for value in (kernel, dilation, padding, stride)]
    label = f"{spelled(image)}, k{kernel} d{dilation} p{padding} s{stride}"
    unfold: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x: ops.im2col(x, *window, out=out),
        "torch": lambda torch, out, x: torch._C._nn.im2col(x, *window, out=out),
    }
    fold: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x: ops.col2im(x, image[2:], *window, out=out),
        "torch": lambda torch, out, x: torch._C._nn.col2im(x, image[2:], *window, out=out),
    }
    return [
        Case(f"im2col {label}", [columns, image], unfold),
        Case(f"col2im {label}", [image, columns], fold),
    ]


def setitem(name: str, shapes: list[Shape], index: Any, dtype: str = "float32") -> Case:
    def assign(_: Any, out: Any, value: Any = 1.5) -> None:
        out[index] = value

    implementations: dict[str, Implementation] = {
        "opsmith": lambda ops, out, value=1.5: ops.setitem(out, index, value),
        "torch": assign,
        "numpy": assign,
    }
    return Case(f"setitem {name}", shapes, implementations, dtype, dtype)


def lists(count: int, item: Shape, axis: int, dtype: str = "float32") -> list[Case]:
    def take_apart(library: Any, out: Any, x: Any) -> None:
        for part, view in zip(out, library.moveaxis(x, axis, 0), strict=True):
            part[...] = view

    stacked = (*item[:axis], count, *item[axis:])
    label = f"{count} of {spelled(item)} {dtype}, axis {axis}"
    stack: dict[str, Implementation] = dict.fromkeys(
        LIBRARIES, lambda library, out, *xs: library.stack(xs, axis, out=out)
    )
    unstack: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x: ops.unstack(x, axis, out=list(out)),
        "torch": take_apart,
        "numpy": take_apart,
    }
    return [
        Case(f"stack {label}", [stacked, *[item] * count], stack, dtype, dtype),
        Case(f"unstack {label}", [(count, *item), stacked], unstack, dtype, dtype),
    ]


def ragged(rows: int, sizes: list[int]) -> list[Case]:
    """The parts of `split` are views of one result, which holds them end to end."""
    ends = list(accumulate(sizes))

    def parts(out: Any) -> list[Any]:
        return [
            out[rows * (end - size) : rows * end].reshape(rows, size)
            for size, end in zip(sizes, ends, strict=True)
        ]

    def take_apart(_: Any, out: Any, x: Any) -> None:
        for part, size, end in zip(parts(out), sizes, ends, strict=True):
            part[...] = x[:, end - size : end]

    label, whole = (
        f"{len(sizes)} of {rows}x{min(sizes)} to {rows}x{max(sizes)}, axis 1",
        (rows, ends[-1]),
    )
    concat: dict[str, Implementation] = {
        "opsmith": lambda ops, out, *xs: ops.concat(xs, 1, out=out),
        "torch": lambda torch, out, *xs: torch.cat(xs, 1, out=out),
        "numpy": lambda np, out, *xs: np.concatenate(xs, 1, out=out),
    }
    split: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x: ops.split(x, sizes, 1, out=parts(out)),
        "torch": take_apart,
        "numpy": take_apart,
    }
    return [
        Case(f"concat {label}", [whole, *[(rows, size) for size in sizes]], concat),
        Case(f"split {label}", [(rows * ends[-1],), whole], split),
    ]


def matmul(a: Shape, b: Shape, dtype: str = "float32") -> Case:
    result = (*a[:-1], *b[len(a) - 1 :])
    implementations: dict[str, Implementation] = dict.fromkeys(
        LIBRARIES, lambda library, out, x, y: library.matmul(x, y, out=out)
    )
    flops = 2 * prod(result) * a[-1] if len(b) > 1 else 0
    name = f"matmul {spelled(a)} by {spelled(b)} {dtype}"
    return Case(name, [result, a, b], implementations, dtype, dtype, flops)


def addmm(m: int, k: int, n: int) -> Case:
    implementations: dict[str, Implementation] = dict.fromkeys(
        ["opsmith", "torch"], lambda library, out, c, x, y: library.addmm(c, x, y, out=out)
    )
    name = f"addmm {m}x{k} by {k}x{n}, with a bias"
    return Case(name, [(m, n), (n,), (m, k), (k, n)], implementations, flops=2 * m * k * n)


def conv2d(
    image: Shape, filters: int, kernel: int, dilation: int, padding: int, stride: int
) -> Case:
    """PyTorch has no `out`, and returns a result of its own."""
    across = count_windows(image[2], kernel, dilation, padding, stride)
    result, weight = (image[0], filters, across, across), (filters, image[1], kernel, kernel)
    window = (None, stride, padding, dilation)
    implementations: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x, w: ops.conv2d(x, w, *window, out=out),
        "torch": lambda torch, _, x, w: torch.conv2d(x, w, *window),
    }
    name = f"conv2d {spelled(image)}, f{filters} k{kernel} d{dilation} p{padding} s{stride}"
    return Case(
        name, [result, image, weight], implementations, flops=2 * prod(result) * prod(weight[1:])
    )


def reduction(name: str, shape: Shape, axis: int) -> Case:
    implementations: dict[str, Implementation] = dict.fromkeys(
        LIBRARIES, lambda library, out, x: getattr(library, name)(x, axis, out=out)
    )
    result = shape[:axis] + shape[axis + 1 :]
    return Case(f"{name} {spelled(shape)}, axis {axis}", [result, shape], implementations)


def normalized(m: int, n: int) -> list[Case]:
    softmax: dict[str, Implementation] = dict.fromkeys(
        ["opsmith", "torch"], lambda library, out, x: library.softmax(x, 1, out=out)
    )
    layer_norm: dict[str, Implementation] = {
        "opsmith": lambda ops, out, x, w, b: ops.layer_norm(x, w, b, out=out),
        "torch": lambda torch, _, x, w, b: torch.layer_norm(x, (n,), w, b),
    }
    return [
        Case(f"softmax {m}x{n}", [(m, n)] * 2, softmax),
        Case(f"layer_norm {m}x{n}", [(m, n), (m, n), (n,), (n,)], layer_norm, slack=1e-6),
    ]


def linalg(name: str, shape: Shape, result: Shape, part: int | None = None) -> Case:
    """Each library makes its own results, of which number `part` is compared."""

    def run(function: Callable[..., Any], a: Any) -> Any:
        return function(a) if part is None else function(a)[part]

    implementations: dict[str, Implementation] = {
        **dict.fromkeys(LIBRARIES, lambda library, _, a: run(getattr(library.linalg, name), a)),
        "opsmith": lambda ops, _, a: run(getattr(ops, name), a),
    }
    title = f"{name} {spelled(shape)} float64"
    return Case(
        title,
        [result, shape],
        implementations,
        "float64",
        "float64",
        slack=1e-9,
        has_gpu_code=False,
    )


INSIDE = slice(1, -1)
CASES = [
    *(eye(n) for n in (8, 1024, 8192)),
    *(fill(n) for n in (512, 8192)),
    *(copy(n) for n in (512, 8192)),
    copy(4096, "transposed"),
    copy(4096, "to float16", "float16"),
    *windows((32, 64, 56, 56), kernel=3, dilation=1, padding=1, stride=1),
    *windows((16, 3, 224, 224), kernel=7, dilation=1, padding=3, stride=2),
    *windows((1, 64, 256, 256), kernel=5, dilation=2, padding=0, stride=1),
    *windows((1, 256, 14, 14), kernel=3, dilation=1, padding=1, stride=1),
    setitem(
        "inside a border, 128x512x512", [(128, 514, 514), (128, 512, 512)], (..., INSIDE, INSIDE)
    ),
    setitem(
        "a number at every other element, 1024x2048", [(1024, 2048)], (..., slice(None, None, 2))
    ),
    setitem("a colour over 1080x1920 pixels", [(1080, 1920, 3), (3,)], ..., "uint8"),
    setitem(
        "4096 rows of 512 by a list", [(4096, 512)] * 2, [i * 1237 % 4096 for i in range(4096)]
    ),
    *lists(32, (1024, 1024), 0),
    *lists(1000, (256,), 0),
    *lists(3, (1080, 1920), 2, "uint8"),
    *lists(64, (512, 512), 2),
    *ragged(8192, [128 * n for n in range(1, 9)]),
    *(reduction(name, (16384, 1024), axis) for name in ("sum", "amax") for axis in (0, 1)),
    reduction("sum", (1, 2**24), 1),
    *normalized(16384, 1024),
    matmul((1024, 1024), (1024, 1024)),
    matmul((1024, 1024), (1024, 1024), "float64"),
    matmul((96, 128, 64), (96, 64, 128)),
    matmul((10000, 4, 4), (10000, 4, 4)),
    matmul((8192, 8192), (8192,)),
    addmm(128, 768, 3072),
    conv2d((16, 64, 56, 56), 64, kernel=3, dilation=1, padding=1, stride=1),
    conv2d((1, 64, 256, 256), 64, kernel=5, dilation=2, padding=0, stride=1),
    conv2d((8, 3, 224, 224), 64, kernel=7, dilation=1, padding=3, stride=2),
    *(linalg("inv", shape, shape) for shape in [(512, 512), (200, 64, 64), (10000, 4, 4)]),
    linalg("slogdet", (1000, 16, 16), (1000,), part=1),
    linalg("qr", (1024, 256), (256, 256), part=1),
    linalg("svd", (256, 256), (256,), part=1),
    linalg("eigh", (100, 32, 32), (100, 32), part=0),
    linalg("pinv", (512, 128), (128, 512)),
]
