"""Generates ops and calls, and checks each target against an evaluation of its own.

A failure is shrunk, and saved as a lit test. docs/internals/testing.md has the method.
"""

import argparse
import multiprocessing
import os
import random
import re
import signal
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from itertools import count
from pathlib import Path
from queue import Queue

from case import Fault, check
from choices import Choices, shrink
from compiled import Jitted
from devices import BUILD
from lit_test import as_lit_test, from_lit_test
from make_call import make_call
from make_gradient import has_gradient, make_gradient_call, with_gradient
from make_op import make_op
from source import source_of

TARGETS = ["reference", "x86-64-v2", "x86-64-v3", "x86-64-v4", "simulator"]
CALLS, SECONDS, SECONDS_ON_GPU = 8, 300, 30
REFUSAL = re.compile("error: cannot differentiate 'f'")
compile_once = lru_cache(1)(Jitted)


class Values:
    """A campaign that checks ops' results. `Gradients` is the other kind."""

    make_op, make_call, source_of = map(staticmethod, (make_op, make_call, source_of))
    # A run that refuses or skips more than these shares has shown little.
    most_uncompared = {
        "refused calls": ("calls", 0.15),
        "too large": ("extreme calls", 0.4),
        "unsure elements": ("elements", 0.1),
    }


class Gradients:
    make_call = staticmethod(make_gradient_call)
    most_uncompared = {
        "refused ops": ("ops", 0.3),
        "refused calls": ("calls", 0.15),
        "singular slopes": ("slopes", 0.1),
        "slopes of 0": ("slopes", 0.5),
    }

    @staticmethod
    def make_op(c):
        """It passes over the ops that have no floats among their inputs, or among their results."""
        return next(filter(has_gradient, (make_op(c[i], is_smooth=True) for i in count())))

    @staticmethod
    def source_of(c, op):
        return with_gradient(source_of(c, op))


def generate(kind, seed):
    """Returns the source, and each call with the choices that make the op and that call."""
    of_op, calls = Choices(random.Random(seed)), []
    op = kind.make_op(of_op["op"])
    source = kind.source_of(of_op["spelling"], op)
    for number in range(CALLS):
        choices = Choices(random.Random(f"{seed} {number}"), made=dict(of_op.made))
        if call := kind.make_call(choices["call"], op):
            calls.append((call, choices.made))
    return source, calls or [(None, of_op.made)]


def regenerate(kind, given):
    choices = Choices(given=given)
    op = kind.make_op(choices["op"])
    source = kind.source_of(choices["spelling"], op)
    return source, kind.make_call(choices["call"], op), choices.made


def try_call(source, call, target, counts):
    """Returns the fault's arguments, if there is one."""
    signal.alarm(SECONDS_ON_GPU if target == "cuda" else SECONDS)
    compiled = compile_once(source, target)
    try:
        if REFUSAL.search(compiled.error):
            counts["refused ops"] = 1
        elif compiled.error:
            raise Fault("the source was refused", compiled.error)
        elif call and compiled.device.can_run(call):
            check(compiled, call, counts)
        elif call:
            counts["too large for this device"] += 1
    except Fault as fault:
        # docs/how-to/gpu.md has this limit, which a statement with many lists or packs may pass.
        if "bytes of kernel parameters" not in fault.args[-1]:
            return fault.args
        counts["too large for this device"] += 1
    finally:
        signal.alarm(0)
    return None


def try_seed(kind, seed, targets):
    counts, (source, calls) = Counter(ops=1), generate(kind, seed)
    faults = (try_call(source, call, target, counts) for target in targets for call, _ in calls)
    return not any(faults), counts


def silence_prints():
    """Sends what the ops print to nowhere, and leaves Python its standard output."""
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


class Worker:
    """A process that may crash. It is not forked, since a forked one would run on one thread."""

    def __init__(self):
        self.pool = None

    def run(self, function, *arguments, crashed):
        self.pool = self.pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), silence_prints
        )
        try:
            return self.pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            self.pool = None
            return crashed

    def close(self):
        if self.pool:
            self.pool.shutdown()

    def try_call(self, source, call, target):
        return self.run(try_call, source, call, target, Counter(), crashed=("a crash or a hang",))


def report(worker, seed, targets, flags):
    source, calls = generate(flags.kind, seed)
    tries = ((worker.try_call(source, call, t), t, made) for t in targets for call, made in calls)
    fault, target, made = next((each for each in tries if each[0]), (None, None, None))
    if not fault:
        return f"seed {seed} failed once, and then passed"

    def attempt(given):
        source, call, made = regenerate(flags.kind, given)
        return made if (worker.try_call(source, call, target) or [None])[0] == fault[0] else None

    source, call, _ = regenerate(flags.kind, made if flags.no_shrink else shrink(made, attempt))
    fault = ": ".join(worker.try_call(source, call, target) or fault)
    path = flags.failures / f"{flags.kind.__name__.lower()}-{seed}.mlir"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_lit_test(source, call, target, fault))
    return f"seed {seed} on {target}: {fault}\n  {path}"


def campaign(flags, targets):
    idle, totals = Queue(), Counter()
    for _ in range(flags.jobs):
        idle.put(Worker())

    def try_one(seed):
        chosen = [targets[seed % len(targets)]] if flags.rotate else targets
        worker = idle.get()
        try:
            has_passed, counts = worker.run(
                try_seed, flags.kind, seed, chosen, crashed=(False, Counter(ops=1))
            )
            if not has_passed:
                print(report(worker, seed, chosen, flags), flush=True)
            return counts + Counter(failures=not has_passed)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(flags.jobs) as threads:
        for counts in threads.map(try_one, range(flags.first, flags.first + flags.count)):
            totals += counts
            is_last = totals["ops"] == flags.count or totals["failures"] >= flags.most_failures
            if is_last or totals["ops"] % 250 == 0:
                print(", ".join(f"{n:,} {what}" for what, n in totals.items()), flush=True)
            if is_last:
                threads.shutdown(cancel_futures=True)
                break
    while not idle.empty():
        idle.get().close()
    if totals["failures"] or totals["ops"] < 100:
        return totals["failures"] > 0
    for part, (whole, most) in flags.kind.most_uncompared.items():
        if totals[part] >= most * totals[whole]:
            return f"too little was compared: {totals[part]:,} {part}, of {totals[whole]:,} {whole}"
    return 0


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first op's seed")
    parser.add_argument("--count", type=positive, default=120, help="how many ops")
    parser.add_argument(
        "--targets",
        nargs="+",
        choices=[*TARGETS, "explained", "cuda"],
        help="None is all that run on this CPU; explained runs `explain` before each call; "
        "cuda is the first GPU",
    )
    parser.add_argument(
        "--gradients",
        dest="kind",
        action="store_const",
        const=Gradients,
        default=Values,
        help="check each op's gradient against finite differences, and not its values",
    )
    parser.add_argument("--rotate", action="store_true", help="one target for each op, in turn")
    parser.add_argument(
        "--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="processes"
    )
    parser.add_argument("--most-failures", type=positive, default=1, help="stop after so many")
    parser.add_argument("--no-shrink", action="store_true", help="save a failure as it is")
    parser.add_argument("--failures", type=Path, default=BUILD / "failures", help="where they go")
    parser.add_argument(
        "--replay", type=argparse.FileType(), help="run a saved failure on each target"
    )
    flags = parser.parse_args()
    # Three threads, so that work divides unevenly. Idle ones sleep, and leave the cores to the
    # other workers.
    os.environ.update(OPSMITH_CACHE_MB="0", OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive")
    probe = "opsmith.def @f(%x: inout f32[]) {}"
    targets = flags.targets or [t for t in TARGETS if "cannot run" not in Jitted(probe, t).error]
    if not flags.replay:
        print("on", ", ".join(targets), flush=True)
        outcome = campaign(flags, targets)
        for target in TARGETS if not flags.targets else []:
            if target not in targets:
                print(f"NOT TESTED: {target} code, which this machine cannot run")
        return outcome
    worker, text = Worker(), flags.replay.read()
    faults = {target: worker.try_call(text, from_lit_test(text), target) for target in targets}
    worker.close()
    return "\n".join(f"{target}: {': '.join(f)}" for target, f in faults.items() if f) or 0


if __name__ == "__main__":
    sys.exit(main())
