"""Times standard ops beside PyTorch on one device, and prints a row of run.py's table for each."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from cases import CASES, Case, reduction
from timing import best_seconds

ROUNDS = 3
# Twice an H100's L2 cache. A case that moves this much is measured against the copy bandwidth.
LARGE_BYTES = 100e6
TARGET_SHARE = 0.8
LARGER = [reduction("sum", (2**14, 2**13), axis) for axis in (0, 1)]
TIMED = {case.name: case for case in CASES + LARGER if case.has_gpu_code}
HEADING = """\
| Case | Opsmith µs | PyTorch µs | Speedup over PyTorch | Of the copy's GB/s | Misses |
|---|--:|--:|--:|--:|---|
"""


def seconds_on(torch: Any, device: str, call: Callable[[], object]) -> float:
    """A batch is long enough to hide the wait that ends it. Small calls show the host's cost."""
    wait = partial(torch.cuda.synchronize, device) if device != "cpu" else lambda: None
    return best_seconds(call, budget=0.05, shortest_batch=5e-3, wait=wait)


def copy_bandwidth(torch: Any, device: str) -> float:
    source, target = torch.ones(2, 2**27, device=device)
    return 2 * 2**29 / seconds_on(torch, device, partial(target.copy_, source))


def row_of(case: Case, torch: Any, ops: Any, device: str, limit: float) -> str:
    result, *inputs = (torch.rand(shape, device=device) for shape in case.shapes)
    operands = [result.to(getattr(torch, case.result_dtype))]
    operands += [each.to(getattr(torch, case.input_dtype)) for each in inputs]
    call_ours = partial(case.implementations["opsmith"], ops, *operands)
    call_theirs = partial(case.implementations["torch"], torch, *operands)
    ours = theirs = math.inf
    for _ in range(ROUNDS):
        ours = min(ours, seconds_on(torch, device, call_ours))
        theirs = min(theirs, seconds_on(torch, device, call_theirs))
    moved = sum(tensor.numel() * tensor.element_size() for tensor in operands)
    share = moved / ours / limit
    is_large = moved >= LARGE_BYTES and not case.flops
    misses = {
        "slower than PyTorch": ours > theirs,
        f"under {TARGET_SHARE:.0%} of the copy": is_large and share < TARGET_SHARE,
    }
    cells = [f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f}", f"{theirs / ours:.2f}", f"{share:.0%}"]
    missed = ", ".join(miss for miss, happened in misses.items() if happened)
    return f"| {' | '.join([case.name, *cells, missed])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="as PyTorch names it")
    parser.add_argument("cases", nargs="+", choices=TIMED, metavar="case")
    options = parser.parse_args()
    # run.py imports this file for its cases, before Opsmith is installed.
    torch, ops = import_module("torch"), import_module("opsmith.ops")
    torch.backends.cudnn.allow_tf32 = False  # It would round each factor to 11 bits.
    limit = copy_bandwidth(torch, options.device)
    print(f"A copy moves {limit / 1e9:,.0f} GB/s, read plus written.")
    for name in options.cases:
        print(row_of(TIMED[name], torch, ops, options.device, limit), flush=True)


if __name__ == "__main__":
    main()
