"""Times libraries in turn, each in its own process, so that no thread pool spins beside another."""

import math
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from typing import Any

ROUNDS = 3


def keep_freed_memory() -> None:
    """Has glibc keep freed memory mapped in the workers, so that no result costs page faults."""
    os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**34))


@cache
def worker(library: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"))


def race(
    time_case: Callable[[str, int], tuple[float, Any]], number: int, libraries: Iterable[str]
) -> tuple[dict[str, float], dict[str, Any]]:
    """Returns each library's best seconds, and the sample of its result that `time_case` gave."""
    seconds, samples = dict.fromkeys(libraries, math.inf), {}
    for library in list(seconds) * ROUNDS:
        time.sleep(0.25)  # for the last library's threads to stop spinning
        taken, samples[library] = worker(library).submit(time_case, library, number).result()
        seconds[library] = min(seconds[library], taken)
    return seconds, samples


def sample_of(array: Any) -> Any:
    return array.ravel()[:: 1 + array.size // 9973].copy()
