"""Times the first JIT call of each standard op and each op of examples/models.mlir."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from memory import aligned_random
from race import ROUNDS
from sweep_cases import SERIES

import opsmith

ROOT = Path(__file__).parents[2]


def first_seconds(source: Path, op: str) -> float:
    if source.parent.name == "ops":
        series = next(each for each in SERIES if each.op == op)
        arguments = series.arguments(lambda *shape: aligned_random(shape, "float32"), 9, 9)
    else:
        cases = [each for each in import_module("model_cases").CASES if each.op == op]
        arguments = cases[1].arguments()
    call = partial(opsmith.jit(source)[op], *arguments)
    start = time.perf_counter()
    call()
    middle = time.perf_counter()
    call()
    return (middle - start) - (time.perf_counter() - middle)


def main() -> None:
    os.environ["OPSMITH_CACHE_MB"] = "0"
    seconds = {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for source in [*sorted(ROOT.glob("ops/*.mlir")), ROOT / "examples/models.mlir"]:
            for op in opsmith.jit(source):
                times = [fresh.submit(first_seconds, source, op) for _ in range(ROUNDS)]
                seconds[op] = min(each.result() for each in times)
                print(f"{op}: {seconds[op]:.2f} s", flush=True)
    print(f"Median: {median(seconds.values()):.2f} s. Longest: {max(seconds.values()):.2f} s.")


if __name__ == "__main__":
    main()
