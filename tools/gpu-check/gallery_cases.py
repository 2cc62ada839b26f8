"""A call of each op of the gallery, small or large, and the same computation in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

torch = import_module("torch")
functional = import_module("torch.nn.functional")
normal, uniform = torch.randn, torch.rand


@dataclass(frozen=True)
class Entry:
    make: Callable[[int], list[Any]]  # Takes a scale, which is 1 for a check.
    large: int
    peer: Callable[..., Any] | None = None
    is_bound_by_memory: bool = True

    def arguments(self, is_large: bool) -> list[Any]:
        return self.make(self.large if is_large else 1)


def octets(*shape: int) -> Any:
    return torch.randint(256, shape, dtype=torch.uint8)


def offsets(rows: int, each: int) -> Any:
    inner = torch.randint(rows * each + 1, [rows - 1]).sort().values
    return torch.cat([torch.tensor([0]), inner, torch.tensor([rows * each])])


def rope(x: Any, positions: Any, base: float) -> Any:
    first, second = x.chunk(2, -1)
    steps = torch.arange(first.shape[-1], device=x.device, dtype=torch.float64) / first.shape[-1]
    angles = positions[:, None] * base**-steps
    cos, sin = angles.cos().float(), angles.sin().float()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def local_attention(q: Any, k: Any, v: Any, slopes: Any, window: int, cap: float) -> Any:
    places = torch.arange(q.shape[2], device=q.device)
    back = places[:, None] - places
    scores = cap * (q @ k.mT / (cap * q.shape[3] ** 0.5)).tanh() - slopes[:, None, None] * back
    return scores.masked_fill((back < 0) | (back >= window), -torch.inf).softmax(-1) @ v


def matvec_int4(packed: Any, scales: Any, x: Any) -> Any:
    weights = (torch.cat([packed & 15, packed >> 4], 2).float() - 8) * scales[..., None]
    return (weights.flatten(1) * x).sum(1)


def blur(x: Any, taps: Any) -> Any:
    padded = functional.pad(x[None], [len(taps) // 2] * 4, "replicate")
    across = functional.conv2d(padded, taps.view(1, 1, 1, -1))
    return functional.conv2d(across, taps.view(1, 1, -1, 1))[0]


def heat_step(x: Any, rate: float) -> Any:
    padded = functional.pad(x, [1] * 6)
    around = sum(padded.roll(step, axis) for step in (-1, 1) for axis in range(3))
    return x + rate * (around[1:-1, 1:-1, 1:-1] - 6 * x)


def nbody(positions: Any, masses: Any, softening: float) -> Any:
    apart = positions - positions[:, None]
    return (apart * (masses / ((apart**2).sum(2) + softening) ** 1.5)[..., None]).sum(1)


def black_scholes(spot: Any, strike: Any, years: Any, rate: float, volatility: float) -> Any:
    spread = volatility * years.sqrt()
    d1 = ((spot / strike).log() + (rate + volatility**2 / 2) * years) / spread
    cdf = torch.special.ndtr
    return spot * cdf(d1) - strike * (-rate * years).exp() * cdf(d1 - spread)


def resize(x: Any, size: tuple[int, int]) -> Any:
    planes = functional.interpolate(x.permute(2, 0, 1)[None], size, mode="bilinear")
    return planes[0].permute(1, 2, 0)


ENTRIES = {
    "gelu": Entry(lambda s: [normal(9 * s, 300)], 12000, functional.gelu),
    "rope": Entry(lambda s: [normal(2 * s, 70, 64), torch.arange(70), 1e4], 3000, rope),
    "attention": Entry(lambda s: [normal(s, 4, 70, 24), *normal(2, s, 2, 90, 24), 0.2, 1], 1),
    "local_attention": Entry(
        lambda s: [*normal(3, 1, 2, 80 * s, 32), uniform(2) / 9, 20 * s, 3.0],
        50,
        local_attention,
        False,
    ),
    "linear_cross_entropy": Entry(
        lambda s: [normal(9 * s, 4 * s) / s, normal(90 * s, 4 * s), torch.arange(9 * s)],
        200,
        lambda x, weight, labels: functional.cross_entropy(x @ weight.T, labels, reduction="none"),
        False,
    ),
    "group_norm": Entry(
        lambda s: [normal(s, 64, 20, 20), 8, normal(64), normal(64)], 1000, functional.group_norm
    ),
    "matmul_int8": Entry(lambda s: [*octets(2, 70 * s, 96).to(torch.int8)], 1),
    "matvec_int4": Entry(
        lambda s: [octets(9 * s, 128, 16), uniform(9 * s, 128).half(), normal(4096)],
        6000,
        matvec_int4,
    ),
    "embedding_bag": Entry(
        lambda s: [normal(50 * s, 128), torch.randint(50 * s, [90 * s]), offsets(9 * s, 10)],
        2000,
        lambda table, ids, ends: functional.embedding_bag(
            ids, table, ends, mode="sum", include_last_offset=True
        ),
        False,
    ),
    "selective_scan": Entry(
        lambda s: [*uniform(2, 2, 9 * s, 9 * s), -uniform(9 * s, 16), *uniform(2, 2, 9 * s, 16)],
        200,
        is_bound_by_memory=False,
    ),
    "dropout": Entry(
        lambda s: [normal(s, 999), 0.25, 7], 30000, lambda x, p, _: functional.dropout(x, p)
    ),
    "topk": Entry(lambda s: [normal(9 * s, 500), 8], 1000, torch.topk, False),
    "blur": Entry(lambda s: [normal(40 * s, 50 * s), uniform(7)], 100, blur),
    "harris": Entry(lambda s: [uniform(40 * s, 50 * s)], 100),
    "resize": Entry(lambda s: [normal(20 * s, 30 * s, 3), (33 * s, 41 * s)], 100, resize),
    "mix_channels": Entry(
        lambda s: [octets(40 * s, 50 * s, 3), torch.randint(5, (3, 3)) / 4],
        100,
        lambda x, matrix: (x.float() @ matrix.T).round().clamp(0, 255).byte(),
    ),
    "histogram": Entry(
        lambda s: [octets(40 * s, 50 * s)],
        100,
        lambda x: x.flatten().bincount(minlength=256),
        False,
    ),
    "integral_image": Entry(
        lambda s: [octets(80 * s, 90 * s)],
        30,
        lambda x: x.cumsum(0, dtype=torch.int32).cumsum(1),
        False,
    ),
    "heat_step": Entry(lambda s: [normal(9 * s, 9 * s, 20 * s), 0.1], 30, heat_step),
    "nbody": Entry(lambda s: [normal(90 * s, 3), uniform(90 * s), 0.01], 100, nbody, False),
    "spmv": Entry(
        lambda s: [
            normal(900 * s),
            torch.randint(90 * s, [900 * s]),
            offsets(90 * s, 10),
            normal(90 * s),
        ],
        10000,
        is_bound_by_memory=False,
    ),
    "black_scholes": Entry(lambda s: [*1 + uniform(3, 999 * s), 0.05, 0.3], 10000, black_scholes),
    "mandelbrot": Entry(
        lambda s: [torch.linspace(-2, 1, 33 * s), torch.linspace(-1, 1, 9 * s), 4 * s],
        100,
        is_bound_by_memory=False,
    ),
    "tridiagonal": Entry(
        lambda s: [uniform(9 * s, 90), 3 + uniform(9 * s, 90), *uniform(2, 9 * s, 90)],
        10000,
        is_bound_by_memory=False,
    ),
    "hamming": Entry(
        lambda s: [*torch.randint(2**62, (2, 30 * s, 4))], 100, is_bound_by_memory=False
    ),
}
