"""Checks many random ops, and prints the Python of each that fails.

python test/python/random_ops/run.py --first 1000 --count 500

Each check runs in a process of its own, so that a crash or a hang is reported as any failure is.
"""

import argparse
import os
import pickle
import signal
import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])
os.environ.setdefault("OPSMITH_CACHE_MB", "0")

from random_ops.checks import Failure, check  # noqa: E402
from random_ops.programs import generate  # noqa: E402
from random_ops.shrinking import shrink  # noqa: E402

PARTS = ["cpu", "gpu", "gradient"]
SECONDS_FOR_AN_OP = 60


def isolated(program, parts):
    """The counts of `check`, or its Failure."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        signal.alarm(SECONDS_FOR_AN_OP)
        try:
            outcome = check(program, parts)
        except Failure as failure:
            outcome = failure
        except BaseException as error:
            outcome = Failure(repr(error), traceback.format_exc())
        with open(writer, "wb") as pipe:
            pickle.dump(outcome, pipe)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        data = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return Failure(f"the process ended with {status}") if status else pickle.loads(data)


def report(program, failure, parts, should_shrink):
    def still_fails(candidate):
        nonlocal failure
        outcome = isolated(candidate, own or parts)
        is_same = isinstance(outcome, Failure) and outcome.kind == failure.kind
        failure = outcome if is_same else failure
        return is_same

    own = [part for part in parts if failure.kind.startswith(part)]
    program = shrink(program, still_fails) if should_shrink else program
    print(f"=== seed {program.seed}, T = {program.dtype}: {failure.kind}")
    print(program.text, failure.detail, "", sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds to check")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to check")
    parser.add_argument("--no-shrink", action="store_true", help="print a failing op whole")
    options = parser.parse_args()
    if "gpu" in options.parts:
        import simulator  # noqa: F401  It imports PyTorch, which is too slow to do in each process.
    counts, failed = Counter(), []
    for seed in range(options.first, options.first + options.count):
        program = generate(seed)
        outcome = isolated(program, options.parts)
        if isinstance(outcome, Failure):
            failed.append(seed)
            report(program, outcome, options.parts, not options.no_shrink)
        else:
            counts += outcome
    print(*(f"{count:7} {name}" for name, count in sorted(counts.items())), sep="\n")
    print(f"{len(failed)} of {options.count} ops failed", *failed)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
