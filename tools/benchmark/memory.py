"""Host arrays, and the machine's memory bandwidth."""

import ctypes
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from timing import best_seconds

np = import_module("numpy")


def aligned_random(shape: tuple[int, ...], dtype: str) -> Any:
    """An array that starts a cache line, as PyTorch's own tensors do."""
    count, width = math.prod(shape), np.dtype(dtype).itemsize
    memory = np.empty(count + 64 // width, dtype)
    array = memory[-memory.ctypes.data % 64 // width :][:count]
    array[:] = np.random.default_rng(0).random(count, "float32") * (255 if width == 1 else 1)
    return array.reshape(shape)


def bandwidth() -> dict[str, float]:
    """Bytes a second that the C library moves on all cores, far beyond the cache."""
    libc, threads = ctypes.CDLL(None), len(os.sched_getaffinity(0))
    share = (512 << 20) // threads
    source, target = np.ones((threads, share), "uint8"), np.ones((threads, share), "uint8")

    def at(array: Any, thread: int) -> ctypes.c_void_p:
        return ctypes.c_void_p(array[thread].ctypes.data)

    size = ctypes.c_size_t(share)
    passes: dict[str, tuple[Callable[[int], object], int]] = {
        "memset": (lambda thread: libc.memset(at(target, thread), 7, size), 1),
        "memchr": (lambda thread: libc.memchr(at(source, thread), 0, size), 1),
        "memcpy": (lambda thread: libc.memcpy(at(target, thread), at(source, thread), size), 2),
    }
    with ThreadPoolExecutor(threads) as pool:

        def rate(work: Callable[[int], object], streams: int) -> float:
            seconds = best_seconds(lambda: list(pool.map(work, range(threads))), 0.5)
            return streams * share * threads / seconds

        return {name: rate(*how) for name, how in passes.items()}
