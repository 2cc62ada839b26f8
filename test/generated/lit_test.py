"""Writes a call of an op as a lit test, and reads it back."""

import json
from dataclasses import asdict

import numpy as np
from arithmetic import Value
from call import Call, Slope
from memory import View


def as_lit_test(source, call, target, fault):
    data = asdict(call) if call else {}
    for view in data.get("views", []):
        view["values"] = np.asarray(view["values"]).tolist()
    for number, (values, unsure) in data.get("expected", {}).items():
        values = [str(each) if isinstance(each, complex) else each for each in values.tolist()]
        data["expected"][number] = [None if u else v for v, u in zip(values, unsure, strict=True)]
    directions = (data.get("slope") or {}).get("directions", {})
    for number, values in directions.items():
        directions[number] = [values.real.tolist(), values.imag.tolist()]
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
        if call.slope:
            call.slope = Slope(**call.slope)
            call.slope.directions = {
                int(number): np.array(real) + 1j * np.array(imaginary)
                for number, (real, imaginary) in call.slope.directions.items()
            }
        return call
    return None
