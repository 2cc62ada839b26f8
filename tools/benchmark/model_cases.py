"""The ops of examples/models.mlir at real models' sizes, at odd sizes and in other layouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from cases import Shape, spelled

torch = import_module("torch")
functional = import_module("torch.nn.functional")


@dataclass(frozen=True)
class ModelCase:
    op: str
    label: str
    arguments: Callable[[], list[Any]]
    # Takes the same arguments as the op. One that works in place returns what it wrote.
    eager: Callable[..., Any]
    traced: Callable[..., Any] | None = None  # for torch.compile, if it is not `eager`
    is_in_place: bool = False


def tensor(shape: Shape, layout: str = "") -> Any:
    x = torch.randn(shape)
    if layout == "channels-last":
        return x.movedim(1, -1).contiguous().movedim(-1, 1)
    if layout == "transposed":
        return x.mT.contiguous().mT
    if layout == "heads-last":
        return x.transpose(1, 2).contiguous().transpose(1, 2)
    return x.bfloat16() if layout == "bfloat16" else x


def unary(
    op: str, eager: Callable[..., Any], shape: Shape, layout: str, *options: Any
) -> ModelCase:
    label = " ".join(filter(None, [spelled(shape), layout, *map(str, options)]))
    return ModelCase(op, label, lambda: [tensor(shape, layout), *options], eager)


constant_pad = partial(unary, "constant_pad", functional.pad)
reflect_pad = partial(unary, "reflect_pad", partial(functional.pad, mode="reflect"))
tril = partial(unary, "tril", torch.tril)
pixel_shuffle = partial(unary, "pixel_shuffle", torch.pixel_shuffle)
max_pool2d = partial(unary, "max_pool2d", partial(functional.max_pool2d, return_indices=True))
im2col = partial(unary, "im2col", functional.unfold)


def rms_norm(shape: Shape, layout: str) -> ModelCase:
    def arguments() -> list[Any]:
        return [tensor(shape, layout), tensor(shape[-1:], layout * (layout == "bfloat16"))]

    def eager(x: Any, weight: Any) -> Any:
        return functional.rms_norm(x, weight.shape, weight, 1e-6)

    return ModelCase("rms_norm", f"{spelled(shape)} {layout}", arguments, eager)


def rotary(shape: Shape, layout: str) -> ModelCase:
    def arguments() -> list[Any]:
        angles = torch.rand(shape[-2], shape[-1] // 2)
        return [tensor(shape, layout), angles.cos(), angles.sin()]

    def eager(x: Any, cos: Any, sin: Any) -> Any:
        first, second = x.chunk(2, -1)
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

    return ModelCase("rotary", f"{spelled(shape)} {layout}", arguments, eager)


def swiglu(m: int, n: int, layout: str) -> ModelCase:
    def arguments() -> list[Any]:
        if layout == "halves of one tensor":
            return list(tensor((m, 2 * n)).chunk(2, -1))
        return [tensor((m, n), layout) for _ in range(2)]

    def eager(gate: Any, up: Any) -> Any:
        return functional.silu(gate).mul_(up)

    return ModelCase("swiglu", f"{m}x{n} {layout}", arguments, eager)


def embedding(table: Shape, ids: Shape, layout: str) -> ModelCase:
    return ModelCase(
        "embedding",
        f"{spelled(ids)} from {spelled(table)} {layout}",
        lambda: [tensor(table, layout), torch.randint(table[0], ids)],
        lambda rows, picked: functional.embedding(picked, rows),
    )


def scatter_add(n: int, m: int, d: int, layout: str) -> ModelCase:
    def arguments() -> list[Any]:
        ids = torch.randint(n, (m, 1 if layout == "whole rows" else d)).expand(m, d)
        return [tensor((n, d), layout), ids, tensor((m, d), layout)]

    def eager(x: Any, ids: Any, values: Any) -> Any:
        return x.scatter_add_(0, ids, values)

    label = f"{m}x{d} into {n}x{d} {layout}"
    return ModelCase("scatter_add", label, arguments, eager, is_in_place=True)


def adam(label: str, shapes: Sequence[Shape], layout: str = "") -> ModelCase:
    step = 3.0
    steps = [torch.tensor(step)] * len(shapes)

    def arguments() -> list[Any]:
        params, grads, means, roots = ([tensor(s, layout) for s in shapes] for _ in range(4))
        return [params, grads, means, [each.square() + 0.1 for each in roots], step]

    def fused(params: Any, grads: Any, means: Any, squares: Any, _: float) -> Any:
        rates = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "weight_decay": 0.0, "eps": 1e-8}
        options = {"amsgrad": False, "maximize": False}
        torch._fused_adam_(params, grads, means, squares, [], steps, **rates, **options)
        return params[0]

    def traced(params: Any, grads: Any, means: Any, squares: Any, step: float) -> Any:
        for p, g, m, v in zip(params, grads, means, squares, strict=True):
            m.lerp_(g, 0.1)
            v.lerp_(g * g, 0.001)
            p.addcdiv_(m, (v / (1 - 0.999**step)).sqrt() + 1e-8, value=-1e-3 / (1 - 0.9**step))
        return params[0]

    return ModelCase("adam", f"{label} {layout}", arguments, fused, traced, is_in_place=True)


GPT2_BLOCK: list[Shape] = [(768, 2304), (2304,), (768, 768), (768, 3072), (3072,), (3072, 768)]
CASES = [
    constant_pad((8, 64, 112, 112), "", (1, 1, 1, 1)),
    constant_pad((3, 37, 61, 67), "", (2, 3, 1, 0)),
    constant_pad((8, 64, 56, 56), "channels-last", (1, 1, 1, 1)),
    reflect_pad((4, 32, 256, 256), "", (4, 4, 4, 4)),
    reflect_pad((3, 37, 61, 67), "", (2, 3, 1, 0)),
    reflect_pad((4, 128, 64, 64), "channels-last", (1, 1, 1, 1)),
    tril((12, 1024, 1024), ""),
    tril((7, 333, 517), "", -3),
    tril((4, 1024, 1024), "transposed"),
    pixel_shuffle((4, 256, 96, 96), "", 2),
    pixel_shuffle((1, 27, 181, 321), "", 3),
    pixel_shuffle((4, 256, 96, 96), "channels-last", 2),
    max_pool2d((8, 64, 112, 112), "", 3, 2, 1),
    max_pool2d((3, 37, 61, 67), "", 2),
    max_pool2d((8, 64, 112, 112), "channels-last", 3, 2, 1),
    rms_norm((2048, 4096), ""),
    rms_norm((2048, 4096), "bfloat16"),
    rms_norm((1237, 771), ""),
    rms_norm((8, 3136, 96), "transposed"),
    rotary((1, 32, 2048, 128), ""),
    rotary((3, 7, 333, 82), ""),
    rotary((1, 32, 2048, 128), "heads-last"),
    swiglu(1024, 11008, ""),
    swiglu(333, 1365, ""),
    swiglu(1024, 11008, "halves of one tensor"),
    embedding((50257, 768), (8, 1024), ""),
    embedding((1001, 37), (100003,), ""),
    embedding((1024, 768), (8, 1024), "transposed"),
    scatter_add(10000, 100000, 128, "whole rows"),
    scatter_add(1001, 30011, 37, ""),
    scatter_add(1001, 30011, 64, "transposed"),
    adam("a block of GPT-2", GPT2_BLOCK + [(768,)] * 6),
    adam("24 odd tensors", [(97 + 31 * i, 13 + 7 * (i % 5)) for i in range(24)]),
    adam("8 kernels", [(n, n, 3, 3) for n in (64, 128, 256, 512)] * 2, "channels-last"),
]
# A standard op, which is here to be compared with Halide.
BESIDES = [im2col((32, 64, 56, 56), "", 3, 1, 1), im2col((16, 3, 224, 224), "", 7, 1, 3, 2)]
