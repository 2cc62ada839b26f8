"""Makes a library's ops PyTorch operators, under a namespace of the caller's choice."""

from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

from opsmith._errors import ArgumentTypeError, ArgumentValueError
from opsmith._library import Library
from opsmith._operators import Operator, can_be_named

__all__ = ["register"]


def register(
    library: Library | ModuleType,
    namespace: str,
    *,
    names: Iterable[str] | None = None,
    backward: Mapping[str, Callable[..., Any]] | None = None,
) -> list[str]:
    """Defines `torch.ops.<namespace>.<op>` for a library's ops, or for `opsmith.ops`.

    It returns their names. By default those are all the ops but any that takes a subscript.

    Their gradients are derived, unless `backward` has a function for one. That gets the gradient of
    each result, and then the op's arguments. It returns the gradient of the op's one tensor
    argument, or a tuple with a gradient or None for each.
    """
    if not (namespace.isascii() and namespace.isidentifier()):
        raise ArgumentValueError(f"a namespace must be an identifier, got {namespace!r}")
    ops = getattr(library, "_ops", None)
    if ops is None or isinstance(names, str):
        raise ArgumentTypeError(
            "register takes what opsmith.jit or opsmith.load returns, or opsmith.ops, and a list "
            "of names"
        )
    ops = ops if isinstance(library, ModuleType) else library
    operators = {name: Operator(ops[name]) for name in (ops if names is None else names)}
    for name in [name for name, each in operators.items() if each.has_subscript]:
        if names is not None:
            raise ArgumentValueError(f"{name} takes a subscript, which PyTorch cannot describe")
        del operators[name]
    backward = backward or {}
    if unknown := sorted(backward.keys() - operators.keys()):
        raise ArgumentValueError(f"there is a backward for {unknown[0]!r}, but no such op")
    for name, each in operators.items():
        if name in backward and (each.mutated or not each.results):
            raise ArgumentValueError(f"{name} mutates or has no result, so it can have no backward")
        if not can_be_named(name):
            raise ArgumentValueError(f"PyTorch cannot have an operator called {name!r}")

    for name, each in operators.items():
        each.define(namespace, backward.get(name))
    return list(operators)
