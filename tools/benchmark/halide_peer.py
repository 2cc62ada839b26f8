"""Some of the ops in Halide, scheduled by its Adams2019 autoscheduler for one call's shapes."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

OPS = ["constant_pad", "reflect_pad", "max_pool2d", "im2col"]


@cache
def halide() -> Any:
    module = import_module("halide")
    module.load_plugin(str(Path(module.install_dir()) / "lib64/libautoschedule_adams2019.so"))
    return module


def pad(image: Any, padding: tuple[int, ...], reflects: bool) -> Any:
    hl = halide()
    edges = hl.BoundaryConditions
    padded = edges.mirror_interior(image) if reflects else edges.constant_exterior(image, 0.0)
    out, x, y, c, n = hl.Func(), *(hl.Var() for _ in range(4))
    out[x, y, c, n] = padded[x - padding[0], y - padding[2], c, n]
    return out


def max_pool2d(image: Any, kernel: int, stride: int = 0, padding: int = 0) -> Any:
    hl, stride = halide(), stride or kernel
    padded = (
        hl.BoundaryConditions.constant_exterior(image, hl.Float(32).min()) if padding else image
    )
    out, x, y, c, n = hl.Func(), *(hl.Var() for _ in range(4))
    best = place = None
    for i in range(kernel):
        for j in range(kernel):
            row, column = y * stride + i - padding, x * stride + j - padding
            value, flat = hl.f32(padded[column, row, c, n]), row * image.width() + column
            if best is not None:
                wins = (value > best) | hl.is_nan(value)
                value, flat = hl.select(wins, value, best), hl.select(wins, flat, place)
            best, place = value, flat
    out[x, y, c, n] = (best, hl.i64(place))
    return out


def im2col(image: Any, kernel: int, dilation: int, padding: int, stride: int = 1) -> Any:
    hl = halide()
    padded = hl.BoundaryConditions.constant_exterior(image, 0.0)
    out, x, y, j, i, c, n = hl.Func(), *(hl.Var() for _ in range(6))
    column, row = x * stride + j * dilation - padding, y * stride + i * dilation - padding
    out[x, y, j, i, c, n] = padded[column, row, c, n]
    return out


def compiled(op: str, x: Any, options: list[Any], results: list[Any]) -> Callable[[], object]:
    """Takes dense NumPy arrays, and returns a call that fills the results."""
    hl = halide()
    image = hl.Buffer(x)
    if op == "im2col":
        side = round(results[0].shape[-1] ** 0.5)
        results = [results[0].reshape(*x.shape[:2], options[0], options[0], side, side)]
    out = (
        pad(image, options[0], op == "reflect_pad")
        if op.endswith("pad")
        else (im2col if op == "im2col" else max_pool2d)(image, *options)
    )
    out.set_estimates([(0, size) for size in reversed(results[0].shape)])
    pipeline, target = hl.Pipeline(out), hl.get_host_target()
    settings = {"parallelism": str(len(os.sched_getaffinity(0))), "beam_size": "1"}
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams("Adams2019", settings))
    call, buffers = pipeline.compile_to_callable([], target), list(map(hl.Buffer, results))
    return lambda: call(*buffers)
