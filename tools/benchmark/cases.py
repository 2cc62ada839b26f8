"""What the benchmark times. Every implementation writes into a result that already exists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]
# Called with the library's module, the result, and the inputs.
Implementation = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    name: str
    shapes: list[Shape]  # of the result, and then of the inputs
    implementations: dict[str, Implementation]
    result_dtype: str = "float32"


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


def windows(image: Shape, kernel: int, dilation: int, padding: int, stride: int) -> list[Case]:
    batch, channels, side, _ = image
    across = (side + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
    columns = (batch, channels * kernel**2, across**2)
    window = [(value, value) for value in (kernel, dilation, padding, stride)]
    label = f"{'x'.join(map(str, image))}, k{kernel} d{dilation} p{padding} s{stride}"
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
]
