"""Trains a small transformer with the ops of train.mlir, and beside it with PyTorch's own."""

import argparse
import multiprocessing
import re
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import opsmith

torch: Any = import_module("torch")
nn, F = torch.nn, torch.nn.functional
Tensor: TypeAlias = Any

HERE = Path(__file__).resolve().parent
SIDES = ["PyTorch", "Opsmith"]


@dataclass(frozen=True)
class Sizes:
    steps: int = 50
    batch: int = 2
    context: int = 512
    layers: int = 4
    heads: int = 4
    width: int = 256
    vocabulary: int = 8192


class EagerOps:
    """The ops of train.mlir, in PyTorch."""

    def layer_norm(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.layer_norm(x, weight.shape, weight, bias)

    def gelu(self, x: Tensor) -> Tensor:
        return F.gelu(x)

    def attention(self, qkv: Tensor, heads: int) -> Tensor:
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in qkv.chunk(3, dim=2))
        return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)

    def linear_cross_entropy(self, x: Tensor, weight: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(F.linear(x, weight), labels, reduction="none")


@cache
def load_ops(side: str) -> Any:
    return opsmith.jit(HERE / "train.mlir") if side == "Opsmith" else EagerOps()


class LayerNorm(nn.Module):  # type: ignore[misc,name-defined]
    def __init__(self, ops: Any, width: int) -> None:
        super().__init__()
        self.ops = ops
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return self.ops.layer_norm(x, self.weight, self.bias)


class Block(nn.Module):  # type: ignore[misc,name-defined]
    def __init__(self, ops: Any, width: int, heads: int) -> None:
        super().__init__()
        self.ops, self.heads = ops, heads
        self.attention_norm, self.mlp_norm = LayerNorm(ops, width), LayerNorm(ops, width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(self.ops.attention(self.qkv(self.attention_norm(x)), self.heads))
        return x + self.down(self.ops.gelu(self.up(self.mlp_norm(x))))


class Transformer(nn.Module):  # type: ignore[misc,name-defined]
    """Has the layout of GPT-2, in which the token embeddings are the logits' weight too."""

    def __init__(self, ops: Any, sizes: Sizes) -> None:
        super().__init__()
        self.ops = ops
        self.tokens = nn.Parameter(0.02 * torch.randn(sizes.vocabulary, sizes.width))
        self.positions = nn.Parameter(0.02 * torch.randn(sizes.context, sizes.width))
        blocks = [Block(ops, sizes.width, sizes.heads) for _ in range(sizes.layers)]
        self.layers = nn.Sequential(*blocks, LayerNorm(ops, sizes.width))

    def forward(self, ids: Tensor, labels: Tensor) -> Tensor:
        x = self.layers(F.embedding(ids, self.tokens) + self.positions)
        return self.ops.linear_cross_entropy(x.flatten(0, 1), self.tokens, labels.flatten()).mean()


def read_batches(sizes: Sizes) -> Tensor:
    """Random passages of Opsmith's docs, as ids of words and signs. The rarest share the id 0."""
    pages = sorted(HERE.glob("../../docs/**/*.md"))
    text = "".join(page.read_text("utf-8") for page in pages)
    words = re.findall(r"\w+|\S", text)
    common = Counter(words).most_common(sizes.vocabulary - 1)
    ids = {word: number for number, (word, _) in enumerate(common, start=1)}
    passages = torch.tensor([ids.get(word, 0) for word in words]).unfold(0, sizes.context + 1, 1)
    return passages[torch.randint(len(passages), (sizes.steps, sizes.batch))]


class Trainer:
    """Both sides start from one seed, so they have the same weights and the same batches."""

    def __init__(self, side: str, sizes: Sizes) -> None:
        torch.manual_seed(0)
        self.model, self.batches = Transformer(load_ops(side), sizes), read_batches(sizes)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-3, fused=True)
        self.losses: list[float] = []
        self.seconds: list[float] = []

    def step(self) -> None:
        batch = self.batches[len(self.losses)]
        start = time.perf_counter()
        loss = self.model(batch[:, :-1], batch[:, 1:])
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.seconds.append(time.perf_counter() - start)
        self.losses.append(loss.item())


def train(sizes: Sizes) -> list[Trainer]:
    """The sides take turns, so that other work on the machine slows both alike."""
    trainers = [Trainer(side, sizes) for side in SIDES]
    for step in range(1, sizes.steps + 1):
        for trainer in trainers if step % 2 else reversed(trainers):
            trainer.step()
        if step == 1 or step % 10 == 0:
            print_row(f"Loss at step {step}", [x.losses[-1] for x in trainers], decimals=5)
    return trainers


def read_memory(field: str) -> float:
    """That figure of this process, in MiB."""
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def measure_memory(side: str, sizes: Sizes) -> tuple[float, float]:
    """The peak resident memory of a fresh process, and how much of it came with the steps."""
    trainer = Trainer(side, sizes)
    before = read_memory("VmRSS")
    for _ in range(sizes.steps):
        trainer.step()
    peak = read_memory("VmHWM")
    return peak, peak - before


def print_row(title: str, values: Sequence[float], decimals: int = 0) -> None:
    print(f"{title:28}" + "".join(f"{value:10.{decimals}f}" for value in values), flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in asdict(Sizes()).items():
        parser.add_argument(f"--{name}", type=int, default=default, help="(%(default)s)")
    sizes = Sizes(**vars(parser.parse_args(arguments)))
    if min(asdict(sizes).values()) < 1 or sizes.width % sizes.heads:
        parser.error("every size must be positive, and the heads must divide the width")

    print(" " * 28 + "".join(f"{side:>10}" for side in SIDES))
    trainers = train(sizes)
    print_row("Median step, ms", [1000 * statistics.median(x.seconds) for x in trainers])
    if Path("/proc/self/status").exists():
        with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
            found = pool.starmap(measure_memory, [(side, sizes) for side in SIDES], chunksize=1)
        print_row("Peak memory, MiB", [peak for peak, _ in found])
        print_row("  added by the steps", [added for _, added in found])
    eager, own = (torch.tensor(x.losses) for x in trainers)
    print(f"Largest difference between the losses: {(eager - own).abs().max():.1e}")


if __name__ == "__main__":
    main()
