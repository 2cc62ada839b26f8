"""Compares a random op with its interpreter: on the CPU, on a simulated GPU, and by gradient."""

import importlib.util
import re
import tempfile
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

import opsmith
from random_ops.programs import calls
from random_ops.watching import Incomparable, Run, outputs_of

# Ops whose types the front end refuses on purpose. Any other CompileError is a failure.
REFUSALS = ["no dtype holds both"]


class Failure(AssertionError):
    """`kind` stays the same while an op is shrunk."""

    def __init__(self, kind, detail=""):
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


@contextmanager
def defined(program):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.py")
        path.write_text(program.text)
        spec = importlib.util.spec_from_file_location("generated", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield module.generated


def outputs(function, program, call):
    arguments = call.arguments(program)
    return outputs_of(function(*arguments.values(), k=call.k), arguments)


def assert_same(kind, call, actual, expected):
    for a, b in zip(actual, expected, strict=True):
        a, b = np.asarray(a).ravel(), np.asarray(b).ravel()
        if a.dtype != b.dtype or not np.array_equal(a, b, equal_nan=True):
            raise Failure(kind, f"{call}\ngot      {a!r}\nexpected {b!r}")


def compare(op, function, program, call, where):
    """Returns the outcome's name, or raises a Failure."""
    try:
        watched = Run(program, call)
    except Incomparable:
        return "incomparable"
    try:
        actual = outputs(function, program, call)
    except opsmith.CompileError:
        raise
    except opsmith.Error as error:
        if watched.has_bad_index:
            return "bad index, raised"
        raise Failure(f"{where}: {type(error).__name__}", f"{call}\n{error}") from error
    if not watched.has_bad_index:
        assert_same(f"{where}: wrong result", call, actual, outputs(op.interpret, program, call))
        return "compared"
    # No result may depend on a load that was out of range.
    if any(x is y and x.size for x in watched.badly_written for y in watched.outputs):
        raise Failure(f"{where}: a bad store raised nothing", str(call))
    for filler in (0, 5, -5):
        try:
            expected = Run(program, call, filler).outputs
        except Incomparable:
            continue
        assert_same(f"{where}: a bad index raised nothing", call, actual, expected)
    return "bad index, unused"


def simulated(op):
    from simulator import Simulated

    reference = opsmith.jit(op.source, reference=True).generated

    def on_copies(*arguments, k):
        """Gives the results' shapes, and leaves an InOut tensor for the GPU to write."""
        return reference(*(x.copy() for x in arguments), k=k)

    return Simulated(opsmith.jit(op.source), {"generated": on_copies}).generated


def compare_gradient(op, gradient, program, call, names):
    """Compares the slope in a random direction, at a point where no two elements tie."""
    try:
        if Run(program, call).has_bad_index:
            return "incomparable"
    except Incomparable:
        return "incomparable"
    rng, step = np.random.RandomState(call.seed), 2.0**-22
    point = call.arguments(program)
    for name in names:
        point[name] += rng.randint(1, 4096, point[name].shape) / 4096
    direction = {name: rng.randint(-3, 4, point[name].shape) for name in names}
    floats = [i for i, t in enumerate(program.results) if program.numpy_dtype(t).kind == "f"]
    weights = [rng.randint(1, 4, call.shape(program.results[i].dims)) * 1.0 for i in floats]

    def loss(distance):
        moved = point | {x: np.asarray(point[x] + distance * direction[x]) for x in names}
        results = outputs_of(op.interpret(**moved, k=call.k), {})
        return sum((results[i] * w).sum() for i, w in zip(floats, weights, strict=True))

    try:
        before, at, after = loss(-step), loss(0), loss(step)
        op(**point, k=call.k)
    except (ArithmeticError, ValueError, IndexError):
        return "incomparable"
    left, right = (at - before) / step, (after - at) / step
    tolerance = 1e-3 + 1e-4 * abs(left) + 1e-7 * abs(at)
    if not abs(left - right) < tolerance:
        return "incomparable"
    cotangents = {
        f"{program.results[i].name}_grad": np.asarray(w)
        for i, w in zip(floats, weights, strict=True)
    }
    try:
        found = outputs_of(gradient(**point, k=call.k, **cotangents), {})
    except opsmith.CompileError as error:
        if "cannot differentiate" in str(error):
            return "refused"
        raise
    except opsmith.Error as error:
        raise Failure(f"gradient: {type(error).__name__}", f"{call}\n{error}") from error
    slope = sum((x * direction[name]).sum() for x, name in zip(found, names, strict=True))
    if not abs(slope - (left + right) / 2) < tolerance:
        raise Failure("gradient: wrong result", f"{call}\ngot {slope}, expected {left}")
    return "compared"


def check_gradient(op, program):
    names = [t.name for t in program.parameters[1:] if program.numpy_dtype(t).kind == "f"]
    has_floats = any(program.numpy_dtype(t).kind == "f" for t in program.results)
    # Differences need float64 throughout, and an op that writes in place has no gradient.
    if not names or not has_floats or "f32" in program.text or program.uses("state"):
        return
    gradient = opsmith.gradient(op, inputs=names)
    for call in [*calls(program.seed)][0:9:2]:
        call = replace(call, has_nans=False, has_bad_ids=False)
        outcome = compare_gradient(op, gradient, program, call, names)
        yield outcome
        if outcome == "refused":
            return


def check(program, parts=("cpu", "gpu", "gradient")):
    """Counts the calls by their outcome, or raises a Failure."""
    counts = Counter()
    try:
        with warnings.catch_warnings(action="ignore"), defined(program) as op:
            targets = {"cpu": op} if "cpu" in parts else {}
            for call in calls(program.seed) if targets else []:
                counts[f"cpu: {compare(op, op, program, call, 'cpu')}"] += 1
            if "gpu" in parts and program.seed % 4 == 0:
                on_gpu = simulated(op)
                for call in calls(program.seed):
                    counts[f"gpu: {compare(op, on_gpu, program, call, 'gpu')}"] += 1
            if "gradient" in parts and program.dtype == "f64":
                counts.update(f"gradient: {x}" for x in check_gradient(op, program))
    except opsmith.CompileError as error:
        reason = str(error).partition("error: ")[2].split("\n")[0]
        if refusal := next((x for x in REFUSALS if x in reason), None):
            return Counter([f"refused: {refusal}"])
        reason = re.sub(r"'\w+'", "a name", reason)
        raise Failure(f"CompileError: {reason}", str(error)) from error
    return counts
