#!/usr/bin/env python3
"""Checks and times a wheel of Opsmith on the first GPU. It builds nothing, and needs no network.

This Python must have pip, NumPy and PyTorch. docs/how-to/gpu.md describes the stages and output.
"""

import argparse
import ast
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from runner import Case, Report, run_case, run_cases

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "tools/benchmark"))
timings, peers = import_module("timings"), import_module("peers")

CASE_SECONDS = 120
GENERATED_OPS_PER_CASE = 10
# The cases that compute-sanitizer runs again, between them with every kind of kernel.
SANITIZED = {
    "memcheck": [
        *(f"standard_ops.{name}" for name in ("Moves.test_windows", "Lists", "Sums.test_conv2d")),
        *(f"gallery_ops.{name}" for name in ("Tiles", "Rows", "Scatters")),
        "standard_ops.Sums.test_sum_and_amax",
    ],
    "racecheck": [
        *(f"standard_ops.{name}" for name in ("Moves.test_overlap", "Sums.test_products")),
        *(f"gallery_ops.{name}" for name in ("Tiles", "Rows", "Scatters")),
        "standard_ops.Sums.test_sum_and_amax",
    ],
}
SUMMARY_HEADING = "| Case | Result | Seconds |\n|---|---|--:|\n"
DESCRIBE_MACHINE = """
import platform, sys, opsmith, torch
simulated = sys.argv[1] == "simulator"
if not simulated and not torch.cuda.is_available():
    sys.exit("PyTorch sees no GPU here. To try this script without one, add --on simulator.")
device = "the simulator, with no GPU" if simulated else torch.cuda.get_device_name()
print(f"Opsmith {opsmith.__version__} on {device}.", end=" ")
print(f"Python {platform.python_version()}, PyTorch {torch.__version__}.")
"""


def unit_case(name: str) -> Case:
    return Case(name, [sys.executable, "-m", "unittest", "-v", name], CASE_SECONDS)


def unit_cases(module: str) -> list[Case]:
    """A case for each test method. The module is parsed, since importing it would open the GPU."""
    tree = ast.parse((HERE / f"{module}.py").read_text())
    return [
        unit_case(f"{module}.{group.name}.{method.name}")
        for group in tree.body
        if isinstance(group, ast.ClassDef)
        for method in group.body
        if isinstance(method, ast.FunctionDef) and method.name.startswith("test_")
    ]


def generated_cases(flags: argparse.Namespace) -> list[Case]:
    command = [sys.executable, ROOT / "test/generated/run.py", "--targets", flags.on, "--jobs=1"]
    command += ["--no-shrink", "--most-failures=3", "--failures", flags.work / "failures"]
    cases = []
    for first in range(0, flags.generated, GENERATED_OPS_PER_CASE):
        count = min(GENERATED_OPS_PER_CASE, flags.generated - first)
        seeds = [f"--first={first}", f"--count={count}"]
        name = f"generated ops {first} to {first + count - 1}"
        cases.append(Case(name, [*command, *seeds], CASE_SECONDS))
    return cases


def sanitizer_cases(flags: argparse.Namespace) -> list[Case]:
    """The cases for compute-sanitizer. The simulator needs none, as it checks every call itself."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    program = shutil.which("compute-sanitizer") or toolkit / "bin/compute-sanitizer"
    # PyTorch's cache of memory would hide an access that goes past a tensor.
    environment = {"OPSMITH_CHECK_ON": "sanitizer", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    cases = []
    for tool, names in SANITIZED.items() if flags.on == "cuda" else ():
        wrapper = [program, f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
        # Importing PyTorch can outlast the default wait. PyTorch's kernels are left unchecked.
        wrapper += [f"--launch-timeout={CASE_SECONDS}", "--kernel-name", "kns=opsmith_"]
        for plain in map(unit_case, names):
            name, command = f"{tool} {plain.name}", [*wrapper, *plain.command]
            cases.append(replace(plain, name=name, command=command, environment=environment))
    return cases


def timing_cases(names: Iterable[str], flags: argparse.Namespace) -> list[Case]:
    """A case for each op. A simulated run times one small op on the CPU, only to test this code."""
    command = [sys.executable, str(HERE / "timings.py"), "cuda" if flags.on == "cuda" else "cpu"]
    names_by_op: dict[str, list[str]] = {}
    for name in list(names)[: None if flags.on == "cuda" else 1]:
        names_by_op.setdefault(name.split()[0], []).append(name)
    return [Case(f"timing {op}", [*command, *names], 90) for op, names in names_by_op.items()]


@dataclass(frozen=True)
class Stage:
    cases: Callable[[argparse.Namespace], list[Case]]
    share: float  # of the time; what a stage does not use goes to those after it
    is_parallel: bool = True


# The most important come first.
STAGES = {
    "standard": Stage(lambda _: unit_cases("standard_ops"), share=3),
    "jit": Stage(lambda _: unit_cases("authored_ops"), share=1.5),
    "gallery": Stage(lambda _: unit_cases("gallery_ops"), share=2),
    "generated": Stage(generated_cases, share=2),
    "sanitizer": Stage(sanitizer_cases, share=1.5),
    "timings": Stage(partial(timing_cases, timings.STANDARD), share=3, is_parallel=False),
    "peers": Stage(partial(timing_cases, peers.PEERS), share=4, is_parallel=False),
}


def install(flags: argparse.Namespace, report: Report, deadline: float) -> bool:
    """Unpacks the wheel into the temporary folder, where the cases then find it first."""
    site = flags.work / "site"
    folders = [site, HERE, ROOT / "tools/benchmark", ROOT / "test/python"]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(map(str, folders)),
        PYTHONFAULTHANDLER="1",
        PYTHONUNBUFFERED="1",
        OPSMITH_BUILD=str(site / "opsmith"),
        OPSMITH_CACHE_DIR=str(flags.work / "cache"),
        OPSMITH_CHECK_ON=flags.on,
        OMP_NUM_THREADS=str(max(1, len(os.sched_getaffinity(0)) // flags.jobs)),
    )
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", site]
    for step in (
        Case("installing the wheel", [*pip, flags.wheel], CASE_SECONDS),
        Case(
            "importing Opsmith and PyTorch, and opening the device",
            [sys.executable, "-c", DESCRIBE_MACHINE, flags.on],
            180,
        ),
    ):
        result = run_case(step, deadline)
        if not result.is_good:
            report.append("summary.md", SUMMARY_HEADING)
            report.add(result)
            print(result.output, file=sys.stderr)
            return False
    machine = result.output.splitlines()[-1]
    print(machine, flush=True)
    report.append("summary.md", f"{machine}\n\n{SUMMARY_HEADING}")
    note = "" if flags.on == "cuda" else " These times are the CPU's."
    report.append("timings.md", f"{machine}{note}\n\n{timings.HEADING}")
    return True


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="what `tools/dev wheel` made")
    parser.add_argument("folder", type=Path, help="where the results go")
    parser.add_argument("--on", choices=["cuda", "simulator"], default="cuda")
    # `torch.compile` takes so long that the peers need a run of their own.
    usual = [stage for stage in STAGES if stage != "peers"]
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=usual)
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the cases whose names contain it"
    )
    parser.add_argument("--seconds", type=float, default=540, help="for everything (default: 540)")
    parser.add_argument("--generated", type=int, default=240, metavar="N", help="default: 240 ops")
    jobs = min(8, len(os.sched_getaffinity(0)))
    parser.add_argument("--jobs", type=int, default=jobs, help=f"cases at once (default: {jobs})")
    flags = parser.parse_args()
    if flags.wheel.suffix != ".whl" or not flags.wheel.is_file():
        parser.error(f"there is no wheel '{flags.wheel}'; `tools/dev wheel` makes one in dist/")
    if flags.jobs < 1:
        parser.error("--jobs must be at least 1")
    return flags


def check(flags: argparse.Namespace) -> bool:
    report, deadline = Report(flags.folder), time.monotonic() + flags.seconds
    if not install(flags, report, deadline):
        return False
    stages = [STAGES[name] for name in STAGES if name in flags.stages]
    for number, stage in enumerate(stages):
        now, shares = time.monotonic(), sum(later.share for later in stages[number:])
        cases = [case for case in stage.cases(flags) if flags.only in case.name]
        jobs = flags.jobs if stage.is_parallel else 1
        run_cases(cases, jobs, now + (deadline - now) * stage.share / shares, report)
        for path in sorted(flags.work.glob("failures/*.mlir")):
            report.append("failures.txt", f"== {path.name}\n{path.read_text()}\n")
            path.unlink()
    totals = report.totals() or "No case has such a name"
    report.append("summary.md", f"\n{totals}.\n")
    print(f"{totals}. The results are in {flags.folder}.")
    return bool(report.results) and all(result.is_good for result in report.results)


def main() -> int:
    flags = parse_flags()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A case that is stopped would dump gigabytes.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        flags.work = Path(work)
        return 0 if check(flags) else 1


if __name__ == "__main__":
    sys.exit(main())
