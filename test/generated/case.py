"""Checks one call against the promises, and writes or reads it as a lit test."""

import json
from dataclasses import asdict

import numpy as np
from arithmetic import Value
from host import MEMORY, OK, OVERFLOW, REFUSALS, Allocator
from make_call import Call
from memory import Memory, View


class Fault(Exception):
    """Its first argument names the kind, which shrinking keeps."""


def run(compiled, call, allocator, is_varied=False):
    """Returns the status, the message and the outputs, having seen that nothing else changed."""
    memory = Memory(call.views, is_aligned=compiled.is_gpu)
    before, outputs = memory.contents(), {}
    places = {n: memory.places(call.views[n], call.views[n].filled()) for n in call.expected}
    old = {n: memory.elements(call.views[n])[at] for n, at in places.items()}
    status, message = compiled.call(call, memory, allocator, is_varied)
    if status != OK and status not in REFUSALS:
        raise Fault("an error that is no refusal", message)
    if allocator.live:
        raise Fault("scratch was not released")
    if status != OK and memory.contents() != before:
        raise Fault("a refusal wrote", message)
    for number, at in places.items():
        elements = memory.elements(call.views[number])
        outputs[number], elements[at] = call.views[number].type.decode(elements[at]), old[number]
    if call.verdict.startswith("right") and memory.contents() != before:
        raise Fault("it wrote outside its outputs")
    return status, message, outputs


def differences(actual, expected):
    return (actual != expected) & ((actual == actual) | (expected == expected))


def check(compiled, call, counts):
    allocator = Allocator()
    status, message, outputs = run(compiled, call, allocator)
    counts["calls"] += 1
    counts["refused calls"] += status != OK
    if status == OK and call.verdict == "refused":
        raise Fault("it was not refused")
    if not call.verdict.startswith("right"):
        return
    if call.verdict == "right or too large" and status in (OVERFLOW, MEMORY):
        return
    if status != OK:
        raise Fault("it was refused", message)
    for number, (expected, unsure) in call.expected.items():
        if (wrong := np.flatnonzero(differences(outputs[number], expected) & ~unsure)).size:
            at = wrong[0]
            found = f"element {at} of view {number} is {outputs[number][at]}, not {expected[at]}"
            raise Fault("a wrong result", found)
        counts["elements"] += expected.size
        counts["unsure elements"] += int(unsure.sum())

    again = run(compiled, call, Allocator(), is_varied=True)[2]
    if any(differences(again[number], first).any() for number, first in outputs.items()):
        raise Fault("the thread count or the index width changed the result")
    for failing in range(min(allocator.requests, 8)):
        counts["failed allocations"] += 1
        if run(compiled, call, Allocator(failing))[0] != MEMORY:
            raise Fault("a failed allocation was not reported")


def as_lit_test(source, call, target, fault):
    data = asdict(call) if call else {}
    for view in data.get("views", []):
        view["values"] = np.asarray(view["values"]).tolist()
    for number, (values, unsure) in data.get("expected", {}).items():
        values = [str(each) if isinstance(each, complex) else each for each in values.tolist()]
        data["expected"][number] = [None if u else v for v, u in zip(values, unsure, strict=True)]
    lines = ["RUN: %replay %s", f"On {target}: {fault}".split("\n")[0]]
    lines += [f"VIEW: {json.dumps(view)}" for view in data.pop("views", [])]
    lines += [f"CALL: {json.dumps(data)}"] * bool(call)
    return "".join(f"// {line}\n" for line in lines) + "\n" + source


def from_lit_test(text):
    """Returns the call, or None if the test is only of compiling."""

    def tagged(tag):
        lines = [line for line in text.split("\n") if line.startswith(f"// {tag}: ")]
        return [json.loads(line.partition(": ")[2]) for line in lines]

    for data in tagged("CALL"):
        call = Call([View(**each) for each in tagged("VIEW")], **data)
        call.expected = {
            int(number): Value(
                np.array(
                    [complex(v) if isinstance(v, str) else v or 0 for v in values],
                    call.views[int(number)].type.held,
                ),
                np.array([each is None for each in values]),
            )
            for number, values in call.expected.items()
        }
        return call
    return None
