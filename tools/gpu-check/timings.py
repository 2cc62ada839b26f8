"""Times ops beside PyTorch on one device, and prints a row of run.py's table for each."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from cases import CASES, Case, reduction
from peers import PEERS, Calls
from timing import best_seconds

ROUNDS = 3
# Twice an H100's L2 cache. A case that moves this much is measured against the copy bandwidth.
LARGE_BYTES = 100e6
TARGET_SHARE = 0.8
LARGER = [reduction("sum", (2**14, 2**13), axis) for axis in (0, 1)]
STANDARD = {case.name: case for case in CASES + LARGER if case.has_gpu_code}
HEADING = """\
| Case | Opsmith µs | PyTorch µs | Compiled µs | Speedup | Of the copy's GB/s | Misses |
|---|--:|--:|--:|--:|--:|---|
"""


def seconds_on(torch: Any, device: str, call: Callable[[], object]) -> float:
    """A batch is long enough to hide the wait that ends it. Small calls show the host's cost."""
    wait = partial(torch.cuda.synchronize, device) if device != "cpu" else lambda: None
    return best_seconds(call, budget=0.05, shortest_batch=5e-3, wait=wait)


def copy_bandwidth(torch: Any, device: str) -> float:
    source, target = torch.ones(2, 2**27, device=device)
    return 2 * 2**29 / seconds_on(torch, device, partial(target.copy_, source))


def standard_calls(case: Case, torch: Any, device: str) -> Calls:
    result, *inputs = (torch.rand(shape, device=device) for shape in case.shapes)
    operands = [result.to(getattr(torch, case.result_dtype))]
    operands += [each.to(getattr(torch, case.input_dtype)) for each in inputs]
    return Calls(
        partial(case.implementations["opsmith"], import_module("opsmith.ops"), *operands),
        partial(case.implementations["torch"], torch, *operands),
        moved=0 if case.flops else sum(each.numel() * each.element_size() for each in operands),
    )


def row_of(name: str, calls: Calls, torch: Any, device: str, limit: float) -> str:
    timed = [call for call in (calls.ours, calls.eager, calls.compiled) if call]
    rounds = [[seconds_on(torch, device, call) for call in timed] for _ in range(ROUNDS)]
    ours, *theirs = map(min, zip(*rounds, strict=True))
    speedup, share = min(theirs) / ours, calls.moved / ours / limit
    misses = {
        f"under {calls.target:.0%} of PyTorch's speed": speedup < calls.target,
        f"under {TARGET_SHARE:.0%} of the copy": calls.moved >= LARGE_BYTES
        and share < TARGET_SHARE,
    }
    cells = [f"{seconds * 1e6:,.1f}" for seconds in (ours, *theirs)] + [""] * (not calls.compiled)
    cells += [f"{speedup:.2f}", f"{share:.0%}" if calls.moved else ""]
    missed = ", ".join(miss for miss, happened in misses.items() if happened)
    return f"| {' | '.join([name, *cells, missed])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="as PyTorch names it")
    parser.add_argument("cases", nargs="+", choices=[*STANDARD, *PEERS], metavar="case")
    options = parser.parse_args()
    # run.py imports this file for its cases, before Opsmith is installed.
    torch = import_module("torch")
    torch.backends.cudnn.allow_tf32 = False  # It would round each factor to 11 bits.
    limit = copy_bandwidth(torch, options.device)
    print(f"A copy moves {limit / 1e9:,.0f} GB/s, read plus written.")
    for name in options.cases:
        make = PEERS.get(name) or partial(standard_calls, STANDARD[name])
        print(row_of(name, make(torch, options.device), torch, options.device, limit), flush=True)


if __name__ == "__main__":
    main()
