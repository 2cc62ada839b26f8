"""Times the ops of examples/models.mlir beside PyTorch, torch.compile and Halide."""

import argparse
import sys
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import halide_peer
from model_cases import BESIDES, CASES, ModelCase, torch
from race import keep_freed_memory, race, sample_of
from timing import best_seconds

import opsmith

np = import_module("numpy")
ALL = CASES + BESIDES
LIBRARIES = ["opsmith", "eager", "compiled", "halide"]


@cache
def models() -> Any:
    return opsmith.jit(Path(__file__).parents[2] / "examples/models.mlir")


def as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


def with_opsmith(case: ModelCase, arguments: list[Any]) -> Callable[[], Any]:
    """Like its peers, it allocates its results in each call, in the layout that PyTorch chose."""
    op = models()[case.op] if case in CASES else getattr(import_module("opsmith.ops"), case.op)
    if case.is_in_place:
        written = arguments[0][0] if isinstance(arguments[0], list) else arguments[0]
        return lambda: op(*arguments) or written
    results = as_list(case.eager(*arguments))
    if all(each.is_contiguous() for each in results):
        return partial(op, *arguments)
    if len(results) == 1:
        return lambda: op(*arguments, out=torch.empty_like(results[0]))
    return lambda: op(*arguments, out=tuple(map(torch.empty_like, results)))


def with_halide(case: ModelCase, arguments: list[Any]) -> Callable[[], Any]:
    results = tuple(map(torch.zeros_like, as_list(case.eager(*arguments))))
    arrays = [each.numpy() for each in results]
    call = halide_peer.compiled(case.op, arguments[0].numpy(), arguments[1:], arrays)
    return lambda: call() or results


@lru_cache(maxsize=1)
def prepare(library: str, number: int) -> tuple[Callable[[], Any], list[Any]]:
    """Returns the call, and samples of its first results."""
    torch.manual_seed(0)
    case, arguments = ALL[number], ALL[number].arguments()
    call: Callable[[], Any]
    if library == "compiled":
        torch.compiler.reset()
        call = partial(torch.compile(case.traced or case.eager, dynamic=False), *arguments)
    elif library == "eager":
        call = partial(case.eager, *arguments)
    else:
        call = (with_opsmith if library == "opsmith" else with_halide)(case, arguments)
    return call, [sample_of(each.float().numpy()) for each in as_list(call())]


def time_case(library: str, number: int) -> tuple[float, list[Any]]:
    call, samples = prepare(library, number)
    return best_seconds(call), samples


def report(number: int) -> float:
    """Prints the case's row, and returns its speed over the faster of the two PyTorches."""
    case = ALL[number]
    has_halide = case.op in halide_peer.OPS and "channels-last" not in case.label
    seconds, samples = race(time_case, number, LIBRARIES[: 3 + has_halide])
    bound = 2e-2 if "bfloat16" in case.label else 1e-5
    for library, results in samples.items():
        np.testing.assert_allclose(results, samples["eager"], bound, bound, err_msg=library)
    ratio = min(seconds["eager"], seconds["compiled"]) / seconds["opsmith"]
    cells = [f"{seconds[name] * 1e6:,.0f}" if name in seconds else "" for name in LIBRARIES]
    print(f"| {case.op} {case.label.strip()} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the ops whose names hold one of these")
    words = parser.parse_args().words
    if not import_module("torch._inductor.cpu_vec_isa").pick_vec_isa():
        sys.exit("torch.compile cannot build vector code here, which would flatter the others")
    keep_freed_memory()
    print("| Op | Opsmith µs | Eager µs | Compiled µs | Halide µs | Times the faster PyTorch |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios: dict[str, list[float]] = {}
    for number, case in enumerate(ALL):
        if not words or any(word in case.op for word in words):
            ratio = report(number)
            if case in CASES:
                ratios.setdefault(case.op, []).append(ratio)
    means = {op: geometric_mean(each) for op, each in ratios.items()}
    if means:
        print("\nGeometric means:", ", ".join(f"{op} {mean:.2f}" for op, mean in means.items()))
        print(f"All: {geometric_mean(means.values()):.2f}")


if __name__ == "__main__":
    main()
