"""Times the standard ops beside PyTorch and NumPy, and prints Markdown tables."""

import argparse
import math
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from cases import CASES, Case
from memory import aligned_random, bandwidth, np
from race import race, sample_of
from timing import best_seconds

MODULES = {"opsmith": "opsmith.ops", "torch": "torch", "numpy": "numpy"}


@lru_cache(maxsize=1)
def operands(number: int) -> list[Any]:
    result, *inputs = CASES[number].shapes
    return [aligned_random(result, CASES[number].result_dtype)] + [
        aligned_random(shape, CASES[number].input_dtype) for shape in inputs
    ]


def time_case(library: str, number: int) -> tuple[float, Any]:
    """Runs in the library's own process. Returns seconds, and a sample of the result."""
    module, arrays = import_module(MODULES[library]), operands(number)
    given = map(module.from_numpy, arrays) if library == "torch" else arrays
    call = partial(CASES[number].implementations[library], module, *given)
    returned = call()
    result = np.asarray(returned) if hasattr(returned, "shape") else arrays[0]
    return best_seconds(call), sample_of(result)


def row(case: Case, number: int) -> str:
    seconds, samples = race(time_case, number, case.implementations)
    np.testing.assert_allclose(
        samples["opsmith"], samples["torch"], 1e-5, case.slack, err_msg=case.name
    )

    result, *inputs = map(math.prod, case.shapes)
    moved = (
        result * np.dtype(case.result_dtype).itemsize
        + sum(inputs) * np.dtype(case.input_dtype).itemsize
    )
    cells = [f"{seconds[name] * 1e6:,.1f}" if name in seconds else "" for name in MODULES]
    ours = seconds.pop("opsmith")
    rates = (
        ["", f"{case.flops / ours / 1e9:.0f}"] if case.flops else [f"{moved / ours / 1e9:.0f}", ""]
    )
    speed = [f"{min(seconds.values()) / ours:.1f}", *rates]
    return f"| {' | '.join([case.name, *cells, *speed])} |"


def compare(words: list[str]) -> None:
    rates = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in bandwidth().items())
    print(f"Memory, in GB/s read plus written: {rates}\n")
    print("| Case | Opsmith µs | PyTorch µs | NumPy µs | Times the best peer | GB/s | GFLOP/s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for number, case in enumerate(CASES):
        if not words or any(word in case.name for word in words):
            print(row(case, number), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names hold one of these")
    compare(parser.parse_args().words)
