"""How long a call takes."""

import math
import time
from collections.abc import Callable


def best_seconds(
    call: Callable[[], object],
    budget: float = 0.2,
    shortest_batch: float = 200e-6,
    wait: Callable[[], object] = lambda: None,
    warms_up: bool = True,
) -> float:
    """The least time per call, over batches that end with `wait`."""
    if warms_up:
        call()
        wait()
    best, batch, deadline = math.inf, 1, time.perf_counter() + budget
    while best == math.inf or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        wait()
        taken = time.perf_counter() - start
        best = min(best, taken / batch)
        if taken < shortest_batch:
            batch *= 2
    return best
