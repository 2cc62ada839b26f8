"""Finds the op that computes some gradients of another: the JIT derives it, or a library has it."""

from dataclasses import dataclass

from opsmith._errors import CompileError, Error, GradientError
from opsmith._interface import interface_of, stem_of
from opsmith._native import Op


@dataclass(frozen=True)
class Gradient:
    """Each dict has the gradient op's names, by those of the op that it differentiates."""

    op: Op
    inputs: dict[str, str]
    values: dict[str, str]  # the results that it takes
    cotangents: dict[str, str]
    gradients: tuple[str | None, ...]  # for each of its results, the input that it belongs to
    read: frozenset[str]  # the inputs whose elements it reads, and not just their shapes


def _describe(forward: Op, op: Op) -> Gradient:
    interface, own = interface_of(op), interface_of(forward).input_names
    added = [name for name in interface.input_names if name not in own]
    inputs = {name: name for name in interface.input_names if name in own}
    return Gradient(
        op,
        inputs,
        {stem: name for name in added if (stem := stem_of(name, "_value"))},
        {stem: name for name in added if (stem := stem_of(name, "_grad"))},
        tuple(stem_of(name, "_grad") for name in interface.result_names),
        frozenset(inputs.keys() - interface.unread),
    )


def _derive(op: Op, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Gradient | str:
    origin, name = op._origin, op.__name__
    derived = f"{name}_grad"
    while any(f"@{derived}".encode() in text for _, text in origin.sources):
        derived += "_"
    lists = [", ".join(f"%{each}" for each in names) for names in (inputs, outputs)]
    text = f"opsmith.gradient @{derived} of @{name}({lists[0]}) -> ({lists[1]})\n"
    try:
        return _describe(op, origin.extended(b"<gradient>", text.encode()).compile()[derived])
    except CompileError as error:
        return str(error)
    except Error as error:
        if isinstance(error, MemoryError):
            raise
        return f"cannot differentiate '{name}': {error}"


def _choose(op: Op, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Gradient | str:
    declared = [_describe(op, each) for each in op._declared_gradients]
    fitting = [x for x in declared if {*inputs} <= {*x.gradients} and {*outputs} <= {*x.cotangents}]
    if fitting:
        return min(fitting, key=lambda each: len(each.gradients))
    name = op.__name__
    return (
        f"cannot differentiate '{name}' by {', '.join(inputs)}: its compiled library has no such "
        f"gradient. Add 'opsmith.gradient @{name}_grad of @{name}' to its source"
    )


def look_up(op: Op, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Gradient | str:
    """The gradient by those inputs, from the cotangents of those results, or why there is none."""
    known = vars(interface_of(op)).setdefault("gradients", {})
    if (inputs, outputs) not in known:
        find = _choose if op._origin.sources is None else _derive
        known[inputs, outputs] = find(op, inputs, outputs)
    return known[inputs, outputs]  # type: ignore[no-any-return]


def gradient_of(op: Op, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Gradient:
    found = look_up(op, inputs, outputs)
    if isinstance(found, str):
        raise GradientError(found)
    return found
