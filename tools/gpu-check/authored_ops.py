"""Checks ops that are compiled on the GPU's machine, by the JIT and by `opsmith compile`.

Each test method is one case of run.py.
"""

import random
import subprocess
import tempfile
from pathlib import Path

from checking import (
    DEVICE,
    IS_SIMULATED,
    PREFIX,
    STANDARD_SOURCES,
    Check,
    jit,
    length,
    numbers,
    on_device,
    repeated,
    torch,
)

import opsmith

ROOT = Path(__file__).parents[2]
SOURCES = [
    ROOT / "examples/tutorial.mlir",
    *(ROOT / f"test/python/{name}.mlir" for name in ("authored", "lists", "scatters")),
]
reference = jit(SOURCES, reference=True)
fast = on_device(jit(SOURCES), reference)


class Jit(Check):
    def test_against_the_reference_on_the_cpu(self) -> None:
        for dtype in repeated([torch.int8, torch.float16, torch.float32], 15):
            x = numbers((1 + length() % 40, 3 + length()), dtype)
            a, b, c = random.choices(range(-5, 6), k=3)
            calls = {
                "pad": (x, (abs(a), abs(b)), 2),
                "tril": (x, c),
                "reflect": (x, 2),
                "flip": (x,),
                "stencil": (x,),
                "pool": (x, 1 + abs(a)),
                "last_wins": (x[0],),
                "line": (x, 50, a, b, c),
                "coupled": (x[:5, :6, None].expand(-1, -1, 3), 9, a, b, c),
                "diagonal": (x,),
                "everything": (x,),
            }
            for name, arguments in calls.items():
                self.assert_writes(reference[name](*arguments), getattr(fast, name), *arguments)

    def test_loaded_indices(self) -> None:
        table, ids = numbers((50, 300), torch.float32), torch.randint(50, (7, 99), dtype=torch.int8)
        self.assert_writes(table[ids.long()], fast.embedding, table, ids)
        out = torch.empty(7, 99, 300, device=DEVICE)
        with self.assertRaisesRegex(IndexError, "comes from 'ids"):
            fast.embedding(table[:9].to(DEVICE), ids.to(DEVICE), out=out)

    def test_sums_and_products(self) -> None:
        standard = on_device(jit(STANDARD_SOURCES), vars(opsmith.ops))
        a, b = numbers((70, 130), torch.float32), numbers((130, 90), torch.float32)
        self.assert_writes(a @ b, standard.matmul, a, b)
        self.assert_writes(a.sum(1), standard.sum, a, 1)
        torch.testing.assert_close(standard.softmax(a.to(DEVICE)).cpu(), a.softmax(-1))


class AheadOfTime(Check):
    def test_a_library_that_is_compiled_here(self) -> None:
        flags = ["--dtypes=f32", "--target=cuda", *["--cuda-arch=simulator"] * IS_SIMULATED]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "libtutorial.so")
            program = PREFIX / "bin/opsmith"
            subprocess.run([program, "compile", SOURCES[0], "-o", path, *flags], check=True)
            library = on_device(opsmith.load(path), reference)
        x = numbers((40, 50), torch.float32)
        self.assert_writes(x.tril(2), library.tril, x, 2)
