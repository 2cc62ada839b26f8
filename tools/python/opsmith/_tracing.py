"""What `torch.compile` traces in place of an op's native call.

The extension module imports this file even where PyTorch is not installed. TorchDynamo traces
`call` and the function that `traceable` returns, so those two must stay simple Python.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

# By the op's `id`. Each function keeps its op alive, so no other op can get the same `id`.
_TRACEABLE: dict[int, Callable[..., Any]] = {}


def call(op: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
        return op._traceable(*arguments, **keywords)
    return op(*arguments, **keywords)


def traceable(op: Any) -> Callable[..., Any]:
    """Defines the op's operator, and returns a function that calls it as the op is called."""
    if id(op) not in _TRACEABLE:
        _TRACEABLE[id(op)] = _through_operator(op)
    return _TRACEABLE[id(op)]


def _namespace_of(origin: Any) -> str:
    """The namespace of a library's operators. It has a hash of the source, because PyTorch caches
    graphs by the names of their operators."""
    identity = repr((origin.sources, origin.cpu, origin.reference, origin.identity))
    digest = import_module("hashlib").sha256(identity.encode()).hexdigest()
    return str(origin.namespace or f"opsmith_{digest[:16]}")


def _through_operator(op: Any) -> Callable[..., Any]:
    torch, operators = import_module("torch"), import_module("opsmith._operators")
    definition, namespace, name = operators.Operator(op), _namespace_of(op._origin), op.__name__
    parameters = tuple(
        (each["name"], operators.spelled(each["name"]), each["kind"], len(each["dims"]))
        for each in definition.inputs
    )
    known = (*definition.interface.input_names, "out", "dtype", "device")
    lists = tuple(definition.interface.lists)
    is_describable = not definition.has_subscript and operators.can_be_named(name)
    if is_describable and not operators.is_defined(namespace, name):
        definition.define(namespace, None)
    # A call that no operator can stand for breaks the graph.
    untraced = torch._disable_dynamo(partial(import_module("opsmith._dispatch").call_untraced, op))
    if not is_describable:
        return untraced  # type: ignore[no-any-return]

    def traced(*arguments: Any, **keywords: Any) -> Any:
        named = {**dict(zip(known, arguments, strict=False)), **keywords}
        passed = {key: named[key] for key in ("dtype", "device") if named.get(key) is not None}
        has_tensor = isinstance(passed.get("dtype"), torch.dtype) or "device" in passed
        fits = len(arguments) <= len(parameters) and all(key in known for key in keywords)
        fits = fits and isinstance(passed.get("dtype", torch.int8), torch.dtype)
        # TorchScript has no type for a device.
        fits = fits and not ("device" in passed and torch.jit.is_tracing())
        for key, spelled, kind, count in parameters:
            value = named.get(key)
            if kind in ("input", "inout") and value is not None:
                has_tensor, value = True, list(value) if key in lists else value
                items = value if key in lists else [value]
                fits = fits and all(isinstance(item, torch.Tensor) for item in items)
            elif isinstance(value, torch.Tensor):
                fits = False
            elif kind == "indices" and value is not None and not isinstance(value, list | tuple):
                value = [value] * count
            elif kind in ("per_dimension", "permutation") and value is not None:
                value = value if isinstance(value, list | tuple) else [value]
            elif kind == "index" and isinstance(value, bool):
                value = int(value)
            if value is not None:
                passed[spelled] = value
        if not (fits and has_tensor):
            return untraced(*arguments, **keywords)
        results = getattr(getattr(torch.ops, namespace), name)(**passed)
        out = named.get("out")
        if out is None:
            return results
        sources, targets = _leaves(results), _leaves(out)
        if not _are_alike(sources, targets):
            return untraced(*arguments, **keywords)
        for source, target in zip(sources, targets, strict=True):
            target.copy_(source)
        return out

    return traced


def _leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _leaves(item)]
    return [value]


def _are_alike(sources: list[Any], targets: list[Any]) -> bool:
    """Whether `copy_` would neither broadcast nor convert."""
    return len(sources) == len(targets) and all(
        getattr(target, "dtype", None) is source.dtype and target.shape == source.shape
        for source, target in zip(sources, targets, strict=True)
    )
