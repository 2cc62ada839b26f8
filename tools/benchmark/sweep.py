"""Times each standard op from 1 element to 1 GB, over dtypes and layouts, and lists the cliffs."""

import argparse
import ctypes
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from memory import aligned_random, np
from sweep_cases import SERIES, Series
from timing import best_seconds

LARGEST_BYTES = 2**30
# A series ends early once a call takes this long.
LONGEST_SECONDS = 0.5
# A size is a cliff if it takes this many times as long for each element as both its neighbours.
CLIFF = 1.5
LAYOUTS = ["row-major", "transposed", "every other element"]
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class Inputs:
    """Hands out views of one array of numbers, so that no size waits for its pages."""

    def __init__(self, dtype: str) -> None:
        self.pool = aligned_random((2**20,), dtype)
        self.pool = np.tile(self.pool, 5 * LARGEST_BYTES // self.pool.nbytes)
        self.pool = self.pool[-self.pool.ctypes.data % 64 // self.pool.itemsize :]
        self.used = self.largest = 0

    def take(self, layout: str, *shape: int) -> Any:
        count, step = math.prod(shape), 2 if layout == "every other element" else 1
        if self.used + count * step > self.pool.size:
            self.used = 0
        view = self.pool[self.used :][: count * step : step]
        self.used += -(-count * step // 64) * 64
        self.largest = max(self.largest, count)
        if layout == "transposed" and len(shape) > 1:
            return view.reshape(*shape[:-2], shape[-1], shape[-2]).swapaxes(-1, -2)
        return view.reshape(shape)


def time_size(series: Series, inputs: Inputs, layout: str, side: int) -> tuple[float, int]:
    """Returns the seconds of a call, and the elements of its largest tensor."""
    inputs.used = inputs.largest = 0
    op = getattr(import_module("opsmith.ops"), series.op)
    arguments = series.arguments(partial(inputs.take, layout), side, side)
    results = op(*arguments, **({"dtype": inputs.pool.dtype} if series.op == "eye" else {}))
    call: Callable[[], object] = partial(
        op, *arguments, **({} if results is None else {"out": results})
    )
    elements = max(inputs.largest, getattr(results, "size", 0))
    return best_seconds(call, budget=0.004, warms_up=elements < 2**22), elements


def sides() -> Iterator[int]:
    """The sides of the square inputs. Each size has about twice the elements of the one before, and
    every other side is a power of two."""
    yield 1
    for half_power in range(2, 64):
        yield round(2 ** (half_power / 2))


def sweep(series: Series, inputs: Inputs, layout: str) -> tuple[dict[int, float], list[str]]:
    """Returns the nanoseconds per element for each side, and a description of each cliff."""
    costs: dict[int, float] = {}

    def measure(side: int) -> bool:
        seconds, elements = time_size(series, inputs, layout, side)
        cost = seconds * 1e9 / elements / series.depth(side, side)
        costs[side] = min(cost, costs.get(side, math.inf))
        is_largest = elements * inputs.pool.itemsize > 0.75 * LARGEST_BYTES
        return is_largest or seconds > LONGEST_SECONDS

    any(map(measure, sides()))
    order, cliffs = list(costs), []
    for before, side, after in zip(order, order[1:], order[2:], strict=False):
        # A cliff is still there when it is timed again, and noise is not.
        for pause in range(6):
            if costs[side] > CLIFF * max(costs[before], costs[after]):
                time.sleep(pause / 4)
                measure(side)
        if (height := costs[side] / max(costs[before], costs[after])) > CLIFF:
            cliffs.append(f"{height:.1f} times at {side}")
    return costs, cliffs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="only these")
    parser.add_argument("--all", action="store_true", help="print each size's ns per element")
    options = parser.parse_args()
    # Freed memory stays mapped, so that a result does not wait for its pages either.
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, -1)
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    chosen = [each for each in SERIES if not options.ops or each.op in options.ops]
    counts = {"series": 0, "sizes": 0, "cliffs": 0}
    for dtype in dict.fromkeys(dtype for each in chosen for dtype in each.dtypes):
        inputs = Inputs(dtype)
        for series in (each for each in chosen if dtype in each.dtypes):
            for layout in (
                LAYOUTS if dtype == series.dtypes[0] and series.op != "eye" else LAYOUTS[:1]
            ):
                costs, cliffs = sweep(series, inputs, layout)
                for name, count in zip(counts, (1, len(costs), len(cliffs)), strict=True):
                    counts[name] += count
                title = ", ".join(filter(None, [series.op, series.label, dtype, layout]))
                print(f"{title}, to {max(costs)}: {'; '.join(cliffs) or 'no cliff'}", flush=True)
                if options.all:
                    print("   ", *(f"{side}:{cost:.3g}" for side, cost in costs.items()))
        del inputs
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    return int(counts["cliffs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
