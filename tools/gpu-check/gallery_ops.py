"""Checks the gallery, and the kernels that only large calls launch.

Each test method is one case of run.py.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from checking import (
    DEVICE,
    IS_BRIEF,
    PREFIX,
    Check,
    needs_gpu,
    numbers,
    on_device,
    ops,
    torch,
)
from gallery_cases import ENTRIES

import opsmith

DIFFERENTIATED = ["attention", "local_attention", "linear_cross_entropy", "embedding_bag", "spmv"]
MODELS = Path(__file__).parents[2] / "examples/models.mlir"
GALLERY = "".join(path.read_text() for path in (PREFIX / "lib/opsmith/gallery").glob("*.mlir"))
GALLERY += "".join(f"opsmith.gradient @{name}_grad of @{name}\n" for name in DIFFERENTIATED)
# The greatest error, as a share of a result's greatest element.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
on_cpu = opsmith.jit(GALLERY)
gallery = on_device(on_cpu, on_cpu)


def moved(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(moved, value)]
    return value.to(DEVICE, copy=True) if torch.is_tensor(value) else value


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


class BesideTheCpu(Check):
    def assert_agrees(self, name: str, *arguments: Any) -> None:
        """The op gives about what it does on the CPU, and the same bits in a second call."""
        print(name, [getattr(each, "shape", each) for each in arguments])
        op = getattr(gallery, name)
        expected = as_tuple(on_cpu[name](*arguments))
        first, second = (as_tuple(op(*map(moved, arguments))) for _ in range(2))
        for actual, again, wanted in zip(first, second, expected, strict=True):
            self.assert_same(again, actual)
            slack = TOLERANCES.get(wanted.dtype, 0) * wanted.double().abs().max().item()
            torch.testing.assert_close(actual.cpu(), wanted, rtol=0, atol=slack)


class Gallery(BesideTheCpu):
    def test_each_op(self) -> None:
        self.assertEqual(sorted(ENTRIES), sorted(import_module("opsmith.gallery").__all__))
        for name, entry in ENTRIES.items():
            with self.subTest(name):
                self.assert_agrees(name, *entry.arguments(is_large=False))

    @needs_gpu
    def test_gradients(self) -> None:
        for name in DIFFERENTIATED:
            arguments = ENTRIES[name].arguments(is_large=False)
            with self.subTest(name):
                cotangent = torch.randn_like(on_cpu[name](*arguments))
                self.assert_agrees(f"{name}_grad", *arguments, cotangent)


class Tiles(BesideTheCpu):
    def test_tensor_cores_in_each_layout(self) -> None:
        shapes = [(72, 200, 88), (16, 2048, 16)] + [(2048, 256, 2048), (64, 65536, 64)] * (
            not IS_BRIEF
        )
        for dtype in (torch.float16, torch.bfloat16):
            for m, k, n in shapes:
                a, b = (numbers(shape, dtype).to(DEVICE) / 4 for shape in [(m, k), (k, n)])
                expected = (a.double() @ b.double()).to(dtype)
                for left in (a, a.T.contiguous().T):
                    for right in (b, b.T.contiguous().T):
                        self.assert_same(ops.matmul(left, right), expected)

    def test_attention(self) -> None:
        sizes = [(70, 90, 24, 1)] + [(999, 1111, 128, 1), (1, 8192, 64, 0)] * (not IS_BRIEF)
        for dtype in [torch.bfloat16] if IS_BRIEF else TOLERANCES:
            for m, n, d, causal in sizes:
                q, cotangent = torch.randn(2, 1, 4, m, d).to(dtype)
                arguments = [q, *torch.randn(2, 1, 2, n, d).to(dtype), d**-0.5, causal]
                self.assert_agrees("attention", *arguments)
                self.assert_agrees("attention_grad", *arguments, cotangent)


class Rows(Check):
    def test_long_rows(self) -> None:
        for shape in (
            [(1, 9000), (9, 1100)] if IS_BRIEF else [(1, 50257), (32, 128256), (512, 4096)]
        ):
            x = numbers(shape, torch.float32)
            torch.testing.assert_close(ops.softmax(moved(x)).cpu(), x.softmax(1), rtol=1e-4, atol=0)
            self.assert_same(ops.cumsum(moved(x), 1), x.cumsum(1))


class Scatters(BesideTheCpu):
    def test_the_gradient_of_an_embedding(self) -> None:
        n, bags = (300, 100) if IS_BRIEF else (50257, 20000)
        ids = (torch.rand(4 * bags) ** 4 * n).long()
        arguments = [torch.empty(n, 24), ids, torch.arange(bags + 1) * 4, torch.randn(bags, 24)]
        self.assert_agrees("embedding_bag_grad", *arguments)

    def test_index_arrays_on_the_device(self) -> None:
        n = 500 if IS_BRIEF else 200_000
        x, index, values = torch.zeros(n), torch.randint(n, [n]), torch.randn(n)
        ops.setitem(target := moved(x), moved(index), moved(values))
        x.numpy()[index] = values
        self.assert_same(target, x)

    def test_a_list_of_mixed_sizes(self) -> None:
        models = opsmith.jit(MODELS)
        lists = [[torch.rand(7 * size) for size in range(100)] for _ in range(4)]
        on_device(models, models).adam(*(given := moved(lists)), 3.0)
        models.adam(*lists, 3.0)
        torch.testing.assert_close(torch.cat(given[0]).cpu(), torch.cat(lists[0]))


@needs_gpu
class Graphs(Check):
    def test_a_bad_index_in_a_replay_fails_the_next_call(self) -> None:
        arguments = moved([torch.ones(3, 8), torch.tensor([1, 2]), torch.tensor([0, 2])])
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            out = gallery.embedding_bag(*arguments)
        graph.replay()
        self.assert_same(out, gallery.embedding_bag(*arguments))
        arguments[1].fill_(3)
        graph.replay()
        torch.cuda.synchronize()
        with self.assertRaisesRegex(IndexError, "an earlier call of 'embedding_bag'"):
            gallery.gelu(arguments[0])

    def test_scratch_is_pytorchs(self) -> None:
        x = torch.rand(1000, 1000, device=DEVICE)
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        ops.copy(x, x.T)
        self.assertGreaterEqual(torch.cuda.max_memory_allocated(), before + 4 * x.numel())
        self.assertEqual(torch.cuda.memory_allocated(), before)
