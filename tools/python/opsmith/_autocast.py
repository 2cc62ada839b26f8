"""Casts an op's tensors as `torch.autocast` does those of PyTorch's own ops.

An op that multiplies matrices runs in autocast's dtype. Any other runs in the widest dtype among
the tensors that must share one. A float64 tensor is never cast.
"""

from importlib import import_module
from typing import Any

from opsmith._interface import flatten, interface_of
from opsmith._native import Op

torch: Any = import_module("torch")

_ELIGIBLE = (torch.float16, torch.bfloat16, torch.float32)
_is_anywhere = (
    getattr(torch._C, "_is_any_autocast_enabled", bool)
    if hasattr(torch, "get_autocast_dtype")
    else bool
)


def cast(op: Op, named: dict[str, Any]) -> dict[str, Any]:
    """Returns the arguments by name, with their tensors cast if autocast is on for their device."""
    if not _is_anywhere():
        return named
    interface = interface_of(op)
    # A gradient runs in the dtypes in which its op ran, wherever the backward is started.
    if interface.mutated or named.get("out") is not None or "gradient_of" in interface.description:
        return named
    named = dict(named)
    groups: dict[str, list[str]] = {}
    for each in interface.inputs:
        if each["kind"] == "input" and named.get(each["name"]) is not None:
            groups.setdefault(str(each["dtype"]), []).append(each["name"])
    for dtype, names in groups.items():
        tensors = flatten(named[name] for name in names)[0]
        if not tensors or not all(getattr(x, "dtype", None) in _ELIGIBLE for x in tensors):
            continue
        device = tensors[0].device.type
        if not torch.is_autocast_enabled(device):
            continue
        dtypes = {x.dtype for x in tensors}
        wishes = [torch.get_autocast_dtype(device)] * ("contracts" in interface.description)
        wishes += [dtypes.pop() if len(dtypes) == 1 else torch.float32, torch.float32]
        allowed = {
            name
            for overload in interface.description["overloads"]
            for name in overload["variables"].get(dtype, {"dtypes": [dtype]})["dtypes"]
        }
        fitting = [each for each in wishes if str(each).removeprefix("torch.") in allowed]
        for name in names if fitting else []:
            is_list, value = name in interface.lists, named[name]
            named[name] = [x.to(fitting[0]) for x in value] if is_list else value.to(fitting[0])
    return named
