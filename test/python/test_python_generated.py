"""Random ops in Python do what their interpreter does. random_ops/run.py checks more seeds."""

import re
import subprocess
from collections import Counter
from functools import cache

import pytest
from random_ops.checks import Failure, check, defined
from random_ops.programs import generate
from random_ops.shrinking import shrink
from simulator import BUILD

SEEDS = range(40)


@cache
def outcomes(seed):
    program = generate(seed)
    try:
        return check(program)
    except Failure as failure:
        pytest.fail(f"{failure.kind}, for T = {program.dtype}\n{program.text}\n{failure.detail}")


def verdicts(seed):
    with defined(generate(seed)) as op:
        command = [BUILD / "bin/opsmith-opt", "--opsmith-classify-loops"]
        done = subprocess.run(command, input=op.source, capture_output=True, text=True, check=True)
    return re.findall(r"(?:is|and) (parallel|a reduction|a scatter|in order)", done.stderr)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_op_agrees_with_its_interpreter(seed):
    outcomes(seed)


def test_most_ops_and_calls_are_compared():
    total = sum(map(outcomes, SEEDS), Counter())
    on_cpu = sum(count for name, count in total.items() if name.startswith("cpu"))
    assert sum(outcomes(seed)["cpu: compared"] > 0 for seed in SEEDS) >= 0.85 * len(SEEDS)
    assert total["cpu: compared"] >= 0.7 * on_cpu
    assert sum(count for name, count in total.items() if "refused" in name) <= 0.1 * on_cpu
    assert min(total["gpu: compared"], total["gradient: compared"]) >= 10
    assert total["cpu: bad index, raised"] >= 10


def test_every_kind_of_loop_occurs():
    compiled = [seed for seed in SEEDS if outcomes(seed)["cpu: compared"]]
    kinds = Counter(kind for seed in compiled for kind in verdicts(seed))
    for kind in ("parallel", "a reduction", "a scatter", "in order"):
        assert kinds[kind] >= 8, kinds


def test_shrinking_keeps_only_what_fails():
    program = next(x for x in map(generate, SEEDS) if len(x.body) > 12 and x.uses("out0"))
    culprit = next(line.strip() for line in program.body if line.lstrip().startswith("out0["))
    small = shrink(program, lambda x: any(line.strip() == culprit for line in x.body))
    assert small.body[len(program.results) :] == (culprit,)
