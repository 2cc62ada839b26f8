"""The cases of the stage `peers`: large calls, each beside what one would use in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
Call = Callable[[], object]


@dataclass(frozen=True)
class Calls:
    ours: Call
    eager: Call
    compiled: Call | None = None
    moved: int = 0  # the least bytes that a call reads and writes, if it is bound by memory
    target: float = 1  # the least share of the faster peer's speed


def product(m: int, k: int, n: int, dtype: str, target: float, torch: Any, device: str) -> Calls:
    """A matrix product, beside PyTorch's call of cuBLAS."""
    a, b = (torch.randn(size, device=device).to(getattr(torch, dtype)) for size in [(m, k), (k, n)])
    if dtype == "int8":
        b, ours = b.T.contiguous(), import_module("opsmith.gallery").matmul_int8
        return Calls(partial(ours, a, b), partial(torch._int_mm, a, b.T), target=target)
    ours = import_module("opsmith.ops").matmul
    return Calls(partial(ours, a, b), partial(torch.matmul, a, b), target=target)


def attention(m: int, n: int, d: int, causal: bool, trains: bool, torch: Any, device: str) -> Calls:
    inputs = [
        torch.randn(4, 16, rows, d, device=device, dtype=torch.bfloat16, requires_grad=trains)
        for rows in (m, n, n)
    ]

    def run(op: Any) -> Any:
        out = op(*inputs)
        return torch.autograd.grad(out, inputs, out.detach()) if trains else out

    ours = partial(import_module("opsmith.gallery").attention, scale=d**-0.5, causal=causal)
    theirs = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=causal)
    return Calls(partial(run, ours), partial(run, theirs), target=0.5)


def along_rows(name: str, m: int, n: int, torch: Any, device: str) -> Calls:
    x, ours = torch.randn(m, n, device=device), getattr(import_module("opsmith.ops"), name)
    return Calls(partial(ours, x, 1), partial(getattr(torch, name), x, 1), moved=8 * m * n)


def embedding_gradient(torch: Any, device: str) -> Calls:
    source = """opsmith.def @rows(%ids: i64[%m], %g: f32[%m, %d], %n: index)
        -> (%out: f32[%n, %d]) {
      %out[%ids[%i], %j] += %g[%i, %j] for %i < %m, %j < %d }"""
    n, m, d = 50257, 16384, 768
    ids, g = torch.randint(n, [m], device=device), torch.randn(m, d, device=device)
    return Calls(
        partial(import_module("opsmith").jit(source).rows, ids, g, n),
        partial(torch.ops.aten.embedding_dense_backward, g, ids, n, -1, False),
        moved=4 * (m + n) * d,
    )


def adam(torch: Any, device: str) -> Calls:
    sizes = [768 * (1 + number % 9) ** 3 + number for number in range(300)]
    lists = [[torch.rand(size, device=device) for size in sizes] for _ in range(4)]
    for parameter, gradient in zip(*lists[:2], strict=True):
        parameter.grad = gradient
    ours = import_module("opsmith").jit(ROOT / "examples/models.mlir").adam
    theirs = torch.optim.Adam(lists[0], fused=True)
    return Calls(partial(ours, *lists, 3.0), theirs.step, moved=28 * sum(sizes))


def gallery(name: str, torch: Any, device: str) -> Calls:
    """An op that PyTorch has no plain form of is timed beside a copy of its largest input."""
    entry = import_module("gallery_cases").ENTRIES[name]
    arguments = [x.to(device) if torch.is_tensor(x) else x for x in entry.arguments(is_large=True)]
    ours = partial(getattr(import_module("opsmith.gallery"), name), *arguments)
    tensors = [*filter(torch.is_tensor, arguments)]
    results = ours()
    both = [*tensors, *(results if isinstance(results, tuple) else [results])]
    moved = sum(x.numel() * x.element_size() for x in both) * entry.is_bound_by_memory
    if entry.peer is None:
        return Calls(ours, max(tensors, key=torch.numel).clone, moved=moved, target=0)
    compiled = partial(torch.compile(entry.peer), *arguments)
    return Calls(ours, partial(entry.peer, *arguments), compiled, moved)


GALLERY = """gelu rope local_attention linear_cross_entropy group_norm matvec_int4 embedding_bag
    dropout topk blur resize mix_channels histogram integral_image heat_step nbody spmv
    black_scholes selective_scan harris mandelbrot tridiagonal hamming""".split()
# Each takes the module `torch` and a device. The first word of a name says which process runs it.
PEERS: dict[str, Callable[[Any, str], Calls]] = {
    "softmax 1x50257": partial(along_rows, "softmax", 1, 50257),
    "matmul 4096x4096x4096 bfloat16": partial(product, 4096, 4096, 4096, "bfloat16", 0.6),
    "matmul 4096x4096x4096 float16": partial(product, 4096, 4096, 4096, "float16", 0.6),
    "matmul 4096x4096x4096 int8": partial(product, 4096, 4096, 4096, "int8", 0.6),
    "matmul 64x65536x64 bfloat16": partial(product, 64, 65536, 64, "bfloat16", 0.6),
    "attention 2048x2048x64": partial(attention, 2048, 2048, 64, False, False),
    "attention 4096x4096x128 causal": partial(attention, 4096, 4096, 128, True, False),
    "attention 1x8192x128": partial(attention, 1, 8192, 128, False, False),
    "attention 2048x2048x64 causal, with its gradient": partial(
        attention, 2048, 2048, 64, True, True
    ),
    "softmax 32x128256": partial(along_rows, "softmax", 32, 128256),
    "cumsum 1x33554432": partial(along_rows, "cumsum", 1, 2**25),
    "scatter of 16384x768 into 50257 rows": embedding_gradient,
    "adam over 300 sizes": adam,
    **{
        f"gallery-{number // 6 + 1} {name}": partial(gallery, name)
        for number, name in enumerate(GALLERY)
    },
}
