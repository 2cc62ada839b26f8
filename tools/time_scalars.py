"""Times the scalar functions in f32 on one thread, in nanoseconds for each element.

python tools/time_scalars.py opsmith|torch|numpy [CPU]

Each library gets a run of its own, so that they need not be installed together.
"""

import os
import sys
import timeit
from collections.abc import Callable
from functools import partial

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

# The operands and the result stay in the second cache.
LENGTH = 16384
BINARY = ["atan2", "pow", "fmod"]
NAMES = "exp exp2 log log2 log10 rsqrt sin cos tan asin acos atan sinh cosh asinh acosh atanh"
RANGES = {name: (1, 10) for name in NAMES.split() + BINARY}
RANGES |= {"asin": (-1, 1), "acos": (-1, 1), "atanh": (-1, 1), "erf": (-4, 4), "erfc": (-4, 4)}
RANGES |= {"sin, huge": (1e20, 1e21), "fmod, huge": (1e20, 1e21)}


def prepare(library: str, name: str, x: np.ndarray, y: np.ndarray) -> Callable[[], object] | None:
    out, operands = np.empty_like(x), [x, y] if name in BINARY else [x]
    if library == "numpy":
        return partial(getattr(np, name), *operands, out=out) if hasattr(np, name) else None
    if library == "torch":
        import torch

        tensors = map(torch.from_numpy, operands)
        return partial(getattr(torch, name), *tensors, out=torch.from_numpy(out))
    import opsmith

    source = f"""opsmith.def @f(%a: f32[%n], %b: f32[%n]) -> (%out: f32[%n]) {{
      map %out[%i] {{
        %x = load %a[%i] : f32
        %y = load %b[%i] : f32
        %v = {name} {"%x, %y" if name in BINARY else "%x"} : f32
        yield %v : f32
      }}
    }}"""
    cpu = sys.argv[2] if len(sys.argv) > 2 else "native"
    return partial(opsmith.jit(source, cpu=cpu)["f"], x, y, out=out)


def main() -> None:
    rng = np.random.default_rng(0)
    for label, limits in RANGES.items():
        x, y = (rng.uniform(*each, LENGTH).astype("float32") for each in [limits, (0.5, 3)])
        if call := prepare(sys.argv[1], label.split(",")[0], x, y):
            seconds = min(timeit.repeat(call, number=1, repeat=1000))
            print(f"{label:12}{seconds / LENGTH * 1e9:8.2f}")


if __name__ == "__main__":
    main()
