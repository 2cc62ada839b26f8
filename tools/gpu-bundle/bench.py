"""Times the standard ops beside PyTorch on one device, and prints a Markdown table."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from importlib import import_module

from cases import CASES, Case, reduction
from timing import best_seconds

from opsmith import ops

torch = import_module("torch")

ROUNDS = 3
# Twice an H100's L2 cache. A case that moves this much is measured against the copy bandwidth.
LARGE_BYTES = 100e6
TARGET_SHARE = 0.8
LARGER = [reduction("sum", (2**14, 2**13), axis) for axis in (0, 1)]


def seconds_on(device: str, call: Callable[[], object]) -> float:
    """A batch is long enough to hide the wait that ends it. Small calls show the host's cost."""
    wait = partial(torch.cuda.synchronize, device) if device != "cpu" else lambda: None
    return best_seconds(call, budget=0.05, shortest_batch=5e-3, wait=wait)


def copy_bandwidth(device: str) -> float:
    source, target = torch.ones(2, 2**27, device=device)
    return 2 * 2**29 / seconds_on(device, partial(target.copy_, source))


def report(case: Case, device: str, limit: float) -> list[str]:
    """Prints the case's row, and returns the targets that it misses."""
    result, *inputs = (torch.rand(shape, device=device) for shape in case.shapes)
    operands = [result.to(getattr(torch, case.result_dtype))]
    operands += [each.to(getattr(torch, case.input_dtype)) for each in inputs]
    ours = theirs = math.inf
    for _ in range(ROUNDS):
        ours = min(
            ours, seconds_on(device, partial(case.implementations["opsmith"], ops, *operands))
        )
        theirs = min(
            theirs, seconds_on(device, partial(case.implementations["torch"], torch, *operands))
        )
    moved = sum(tensor.numel() * tensor.element_size() for tensor in operands)
    share = moved / ours / limit
    cells = [f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f}", f"{theirs / ours:.2f}", f"{share:.0%}"]
    print(f"| {' | '.join([case.name, *cells])} |", flush=True)
    is_large = moved >= LARGE_BYTES and not case.flops
    misses = {
        "is slower than PyTorch": ours > theirs,
        f"is under {TARGET_SHARE:.0%} of the copy": is_large and share < TARGET_SHARE,
    }
    return [f"{case.name} {miss}" for miss, happened in misses.items() if happened]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="as PyTorch names it")
    parser.add_argument("words", nargs="*", help="only the cases whose names hold one of these")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # It would round each factor to 11 bits.
    limit = copy_bandwidth(options.device)
    name = "the CPU" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    print(
        f"PyTorch {torch.__version__} on {name} copies {limit / 1e9:,.0f} GB/s, read plus written."
    )
    print("\n| Case | Opsmith µs | PyTorch µs | Times PyTorch | Of the copy's GB/s |")
    print("|---|--:|--:|--:|--:|")
    misses = [
        miss
        for case in CASES + LARGER
        if case.has_gpu_code
        and (not options.words or any(word in case.name for word in options.words))
        for miss in report(case, options.device, limit)
    ]
    print(f"\nTargets missed: {len(misses)}", *misses, sep="\n- ")


if __name__ == "__main__":
    main()
