"""What the checks share: the device, its ops, and tensors in awkward layouts.

run.py sets OPSMITH_CHECK_ON to `cuda`, `sanitizer` or `simulator`. The simulator's tensors are
PyTorch's on the CPU, which each call hands over as if they were on a GPU.
"""

import os
import random
import unittest
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import opsmith

torch = import_module("torch")
functional = import_module("torch.nn.functional")

PREFIX = Path(opsmith.__file__).parent
STANDARD_SOURCES = sorted((PREFIX / "share/doc/opsmith/ops").glob("*.mlir"))
IS_SIMULATED = os.environ["OPSMITH_CHECK_ON"] == "simulator"
# The simulator and compute-sanitizer check every access, so they get fewer and smaller calls.
IS_BRIEF = os.environ["OPSMITH_CHECK_ON"] != "cuda"
DEVICE = "cpu" if IS_SIMULATED else "cuda"

NAMES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
DTYPES = [getattr(torch, name) for name in NAMES.split()]
if torch.__version__.startswith("1."):  # It cannot hand over a bool tensor.
    DTYPES.remove(torch.bool)

needs_gpu = unittest.skipIf(IS_SIMULATED, "it needs streams, or is too large for the simulator")


def repeated(dtypes: list[Any], count: int) -> list[Any]:
    return dtypes * (min(count, 2) if IS_BRIEF else count)


def on_device(library: opsmith.Library, on_cpu: Any) -> Any:
    """In the simulator, a call without `out` takes its results' shapes from `on_cpu`."""
    return import_module("simulator").Simulated(library, on_cpu) if IS_SIMULATED else library


def jit(paths: Sequence[Path], reference: bool = False) -> opsmith.Library:
    return opsmith.jit("".join(path.read_text() for path in paths), reference=reference)


# The compiled standard ops hold code for real GPUs alone.
ops: Any = on_device(jit(STANDARD_SOURCES), vars(opsmith.ops)) if IS_SIMULATED else opsmith.ops


def length() -> int:
    return random.randrange(random.choice([5, 40, 300]))


def numbers(shape: Sequence[int], dtype: Any) -> Any:
    """Random numbers on the CPU, so small that their sums are exact in every dtype."""
    parts = torch.randint(4, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype.is_complex else parts[0]).to(dtype)


def placed(values: Any) -> tuple[Any, Any]:
    """Copies the values to the device in a random layout. Returns that view, and the memory under
    it, whose other elements are 1."""
    order, steps, first = list(range(values.dim())), [1] * values.dim(), 16
    if random.random() < 0.5:
        random.shuffle(order)
        steps, first = random.choices([1, 1, 2], k=values.dim()), random.randrange(16)
    strides, span = [0] * values.dim(), 1
    for axis in reversed(order):
        strides[axis] = span * steps[axis]
        span = strides[axis] * max(values.shape[axis], 1)
    # compute-sanitizer sees an access past a tensor only if that is past its allocation.
    spare = 0 if IS_BRIEF else 16
    memory = torch.ones(first + span + spare, dtype=values.dtype, device=DEVICE)
    return memory.as_strided(values.shape, strides, first).copy_(values), memory


class Check(unittest.TestCase):
    def setUp(self) -> None:
        random.seed(0)
        torch.manual_seed(0)

    def assert_same(self, actual: Any, expected: Any) -> None:
        torch.testing.assert_close(actual.cpu(), expected.cpu(), rtol=0, atol=0, equal_nan=True)

    def assert_writes(
        self, expected: Any, op: Any, *arguments: Any, in_place: bool = False
    ) -> None:
        """The op gives `expected` in any layout, and leaves the gaps in its output alone."""
        given = [placed(value)[0] if torch.is_tensor(value) else value for value in arguments]
        out, memory = placed(torch.ones_like(expected))
        shown = [(x.dtype, x.shape, x.stride()) if torch.is_tensor(x) else x for x in [*given, out]]
        # This is the last line of a case that hangs, or that a kernel's fault ends.
        print(f"{op.__name__} {shown}"[:300])
        with self.subTest(op=op.__name__, arguments=shown):
            op(out, *given) if in_place else op(*given, out=out)
            self.assert_same(out, expected)
            out.fill_(1)
            self.assert_same(memory, torch.ones_like(memory))
