"""Runs one call of a compiled op, and checks it against docs/reference/promises.md."""

from dataclasses import replace

import numpy as np
from abi import CUDA, MEMORY, OK, OVERFLOW, REFUSALS
from host import Allocator, invoke
from memory import Memory


class Fault(Exception):
    """A failed check. Its first argument names the kind of failure, which shrinking must
    preserve."""


def run(compiled, call, allocator, is_varied=False):
    """Returns the status, the message and the outputs, having seen that nothing else changed."""
    memory = Memory(call.views, is_on_gpu=compiled.device.dlpack == CUDA)
    before, outputs = memory.contents(), {}
    written = {*call.written, *call.expected}
    places = {n: memory.places(call.views[n], call.views[n].filled()) for n in written}
    old = {n: memory.elements(call.views[n])[at] for n, at in places.items()}
    status, message = invoke(compiled, call, memory, allocator, is_varied)
    if status != OK and status not in REFUSALS:
        raise Fault("an error that is no refusal", message)
    if status != OK and not message.startswith(f"{compiled.op.contents.name.decode()}: "):
        raise Fault("a refusal does not name the op", message)
    if (status == MEMORY) != allocator.has_failed:
        raise Fault("the status does not say whether an allocation failed", message)
    if allocator.live:
        raise Fault("scratch was not released")
    if status != OK and memory.contents() != before:
        raise Fault("a refusal wrote", message)
    for number, at in places.items():
        elements = memory.elements(call.views[number])
        outputs[number], elements[at] = call.views[number].type.decode(elements[at]), old[number]
    if memory.contents() != before:
        raise Fault("it wrote outside its outputs")
    return status, message, outputs


def differences(actual, expected):
    return (actual != expected) & ((actual == actual) | (expected == expected))


def bits(values):
    """The values as bytes, with each NaN replaced by 0, since a NaN's bits may vary."""
    return np.where(values == values, values, np.zeros_like(values)).tobytes()


def compare_slope(call, outputs, counts):
    slope = call.slope
    passed = [n for kind, each in call.results for n in (each if kind == "list" else [each])]
    pairs = [(outputs[n], each) for n, each in slope.directions.items() if n in passed]
    with np.errstate(all="ignore"):
        terms = np.concatenate([np.zeros(0), *((np.conj(x) * way).real for x, way in pairs)])
        found, error = terms.sum(), slope.error + slope.tolerance * np.linalg.norm(terms)
    counts["slopes"] += 1
    if not np.isfinite(found) and slope.is_singular:
        counts["singular slopes"] += 1
    elif not np.isfinite(found) or abs(found - slope.value) > error:
        raise Fault("a wrong gradient", f"the slope is {found}, not {slope.value}")
    counts["slopes of 0"] += slope.value == 0


def check(compiled, call, counts):
    for results in [call.results, *(call.slope.other_results if call.slope else [])]:
        call, allocator = replace(call, results=results), Allocator(compiled.device)
        status, message, outputs = run(compiled, call, allocator)
        if status == OK:
            break
    counts["calls"] += 1
    counts["refused calls"] += status != OK
    if status == OK and call.verdict == "refused":
        raise Fault("it was not refused")
    if not call.verdict.startswith("right"):
        return
    if call.verdict == "right or too large":
        counts["extreme calls"] += 1
        if status in (OVERFLOW, MEMORY):
            counts["too large"] += 1
            return
    # A statement that prints is not skipped, so it checks indices that the evaluator has not seen.
    if status != OK and (call.verdict == "right or refused" or call.skips and compiled.prints):
        return
    if status != OK:
        raise Fault("it was refused", message)
    if call.slope:
        compare_slope(call, outputs, counts)
    for number, (expected, unsure) in call.expected.items():
        if (wrong := np.flatnonzero(differences(outputs[number], expected) & ~unsure)).size:
            at = wrong[0]
            found = f"element {at} of view {number} is {outputs[number][at]}, not {expected[at]}"
            raise Fault("a wrong result", found)
        counts["elements"] += expected.size
        counts["unsure elements"] += int(unsure.sum())

    again = run(compiled, call, Allocator(compiled.device), is_varied=True)[2]
    if any(differences(again[n], x).any() or bits(again[n]) != bits(x) for n, x in outputs.items()):
        raise Fault("the thread count or the index width changed the result")
    for failing in range(min(allocator.requests, 8)):
        counts["failed allocations"] += 1
        if run(compiled, call, Allocator(compiled.device, failing))[0] != MEMORY:
            raise Fault("a failed allocation was not reported")
