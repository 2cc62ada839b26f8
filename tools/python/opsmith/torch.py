"""Makes a library's ops PyTorch operators, which autograd and `torch.compile` understand."""

import json
import keyword
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from opsmith._errors import ArgumentTypeError, ArgumentValueError
from opsmith._library import Library
from opsmith._native import Op
from opsmith._shapes import Arithmetic, Json, Shaped, infer

__all__ = ["register"]

torch: Any = import_module("torch")
if not hasattr(getattr(torch, "library", None), "custom_op"):
    raise ImportError(f"opsmith.torch needs PyTorch 2.4 or later, and this is {torch.__version__}")


def _holds(condition: Any) -> bool:
    """A symbolic condition becomes a guard, or an assertion if the data decides it."""
    try:
        torch._check(condition)
    except RuntimeError:
        return False
    return True


# By their qualified names. An operator lives as long as its library.
_DEFINITIONS: dict[str, Any] = {}
_SYMBOLIC = Arithmetic(torch.sym_min, torch.sym_max, torch.sym_not, _holds)

# A schema has no type for one integer or a list, so a list of one stands for one integer. PyTorch
# makes that list by itself for an axis, and not for a size, which may be symbolic.
_AXES = ("axes", "reversal")
_ONE_OR_LIST = (*_AXES, "per_dimension")


def _is_tensor(parameter: Json) -> bool:
    return parameter["kind"] in ("input", "inout", "result")


def _spelled(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _unwrapped(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


class _Operator:
    def __init__(self, op: Op) -> None:
        self.op, self.name = op, op.__name__
        self.description = json.loads(op._description)
        if self.description["version"] > 2:
            raise ArgumentValueError(f"{self.name} was described by a newer opsmith")
        first = self.description["overloads"][0]
        self.results = [each for each in first["parameters"] if each["kind"] == "result"]
        self.inputs = [each for each in first["parameters"] if each["kind"] != "result"]
        self.tensors = [each["name"] for each in self.inputs if _is_tensor(each)]
        decided = [each["dtype"] for each in self.inputs if _is_tensor(each)]
        self.chooses_dtype = any(name not in decided for name in first["variables"])
        self.widens = any("widens" in each for each in first["variables"].values())
        self.axes = [each["name"] for each in self.inputs if each["kind"] in ("axis", *_AXES)]
        self.mutated = [each["name"] for each in self.inputs if each["kind"] == "inout"]
        self.has_subscript = any(each["kind"] == "subscript" for each in self.inputs)

    def declare(self, number: int) -> str:
        """A default that is not one constant in every overload is None, which stands for it."""
        parameter = self.inputs[number]
        kind, name = parameter["kind"], _spelled(parameter["name"])
        default = parameter.get("default")
        if _is_tensor(parameter):
            spelled = f"Tensor(a{number}!)" if kind == "inout" else "Tensor"
            spelled += "[]" * ("length" in parameter)
            return f"{spelled}? {name}=None" if "optional" in parameter else f"{spelled} {name}"
        spelled = {
            "index": "SymInt",
            "indices": f"SymInt[{len(parameter['dims'])}]",
            "sizes": "SymInt[]",
            "axis": "int",
            "axes": "int[1]",
            "reversal": "int[1]",
            "permutation": "int[]",
            "per_dimension": "SymInt[1]",
            "scalar": "Scalar",
        }[kind]
        if default is None:
            return f"{spelled} {name}"
        defaults = {
            str(item)
            for overload in self.description["overloads"]
            for value in [overload["parameters"][number]["default"]]
            for item in (value if isinstance(value, list) else [value])
        }
        if len(defaults) == 1 and (constant := defaults.pop()).removeprefix("-").isdigit():
            return f"{spelled} {name}={constant}"
        return f"{spelled}? {name}=None"

    def schema(self) -> str:
        # PyTorch tracks no tensor that goes by name alone, and wants no default before a required
        # argument.
        declared = [self.declare(number) for number in range(len(self.inputs))]
        count = max(
            (
                n + 1
                for n, each in enumerate(self.inputs)
                if _is_tensor(each) or "keyword" not in each
            ),
            default=0,
        )
        required = max((n for n in range(count) if "=" not in declared[n]), default=0)
        declared[:required] = [each.partition("=")[0] for each in declared[:required]]
        named = declared[count:] + ["ScalarType? dtype=None"] * self.chooses_dtype
        named += ["Device? device=None"] * (not self.tensors)
        arguments = ", ".join(declared[:count] + ["*"] * bool(named) + named)
        results = ", ".join("Tensor" + "[]" * ("length" in each) for each in self.results)
        return f"({arguments}) -> ({results})"

    def by_name(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        names = {_spelled(each["name"]): each["name"] for each in self.inputs}
        named = {names.get(key, key): value for key, value in keywords.items()}
        named = dict(zip(names.values(), arguments, strict=False)) | named
        return self.unwrap(named, _ONE_OR_LIST)

    def unwrap(self, named: dict[str, Any], kinds: tuple[str, ...]) -> dict[str, Any]:
        chosen = {each["name"] for each in self.inputs if each["kind"] in kinds}
        return {key: _unwrapped(value) if key in chosen else value for key, value in named.items()}

    def refuse_tangents(self, named: dict[str, Any]) -> None:
        """PyTorch would take the derivative to be zero. Under `torch.func.jvp` it has stripped the
        tangents off by now, so any tensor that could have had one counts."""
        if torch.autograd.forward_ad._current_level >= 0 and any(
            torch.is_tensor(each) and (each.is_floating_point() or each.is_complex())
            for each in torch.utils._pytree.tree_leaves(named)
        ):
            raise ArgumentValueError(
                f"{self.name} has no forward derivative, so it cannot run under torch.func.jvp, "
                "jacfwd or forward_ad.dual_level; use reverse mode"
            )

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        named = self.by_name(arguments, keywords)
        self.refuse_tangents(named)
        # In a schema, None stands for a default that differs among the overloads.
        for axis in self.axes:
            if named.get(axis) is None:
                named.pop(axis, None)
        if not self.tensors:
            named["device"] = named.get("device") or "cpu"
        with torch.no_grad():
            return self.op(**named)

    def fake(self, *arguments: Any, **keywords: Any) -> Any:
        named = self.by_name(arguments, keywords)
        self.refuse_tangents(named)
        dtype, devices = named.pop("dtype", None), [named.pop("device", None) or "cpu"]

        def shaped(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [shaped(item) for item in value]
            if not isinstance(value, torch.Tensor):
                return value
            devices.append(value.device)
            return Shaped(tuple(value.shape), _dtype_name(value.dtype))

        def made(result: Any) -> Any:
            if isinstance(result, list):
                return [made(item) for item in result]
            return torch.empty(result.shape, dtype=getattr(torch, result.dtype), device=devices[-1])

        given = {name: shaped(value) for name, value in named.items()}
        chosen = dtype and _dtype_name(dtype)
        results = made(infer(self.name, self.description, given, chosen, _SYMBOLIC))
        return results[0] if len(results) == 1 else tuple(results) or None

    def define(self, namespace: str, backward: Callable[..., Any] | None) -> None:
        qualified = f"{namespace}::{self.name}"
        if earlier := _DEFINITIONS.pop(qualified, None):
            earlier._destroy()
        library = _DEFINITIONS[qualified] = torch.library.Library(namespace, "FRAGMENT")
        library.define(self.name + self.schema(), tags=[torch.Tag.pt2_compliant_tag])
        # PyTorch sets an attribute of the callable, which a bound method does not allow.
        kernel = torch._disable_dynamo(partial(self.run))
        library.impl(self.name, kernel, "CompositeExplicitAutograd")
        torch.library.register_fake(qualified, self.fake, lib=library)
        operator = getattr(getattr(torch.ops, namespace), self.name).default
        if not self.results and not self.mutated:
            torch.fx.node.has_side_effect(operator)
        if self.mutated:
            library.impl(self.name, partial(self.refuse_gradients, operator), "Autograd")
        elif self.results:
            self.attach(library, operator, backward or self.refuse_backward)

    def refuse_gradients(self, operator: Any, *arguments: Any, **keywords: Any) -> Any:
        """PyTorch would run an operator that mutates, and leave the write out of its graph."""
        if torch.is_grad_enabled() and any(
            torch.is_tensor(each) and each.requires_grad
            for each in torch.utils._pytree.tree_leaves((arguments, keywords))
        ):
            raise ArgumentValueError(
                f"{self.name} writes in place, so it has no gradient, and an argument requires "
                "one; detach() that, or call it under torch.no_grad()"
            )
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments, **keywords)

    def refuse_backward(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise RuntimeError(f"a gradient reached {self.name}, which was registered with no backward")

    def attach(self, library: Any, operator: Any, backward: Callable[..., Any]) -> None:
        def save(
            ctx: Any, inputs: tuple[Any, ...], output: Any, keyword_only_inputs: Any = None
        ) -> None:
            flat, ctx.structure = torch.utils._pytree.tree_flatten(list(inputs))
            ctx.save_for_backward(*(each if torch.is_tensor(each) else None for each in flat))
            ctx.others = [None if torch.is_tensor(each) else each for each in flat]
            ctx.keywords = dict(keyword_only_inputs or {})
            if self.widens and ctx.keywords["dtype"] is None:
                del ctx.keywords["dtype"]

        def differentiate(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
            pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
            flat = [other if tensor is None else tensor for tensor, other in pairs]
            inputs = torch.utils._pytree.tree_unflatten(flat, ctx.structure)
            given = {each["name"]: value for each, value in zip(self.inputs, inputs, strict=False)}
            inputs = list(self.unwrap(given, _AXES).values())
            found = backward(*gradients, *inputs, **self.unwrap(ctx.keywords, _AXES))
            found = found if isinstance(found, tuple) else (found,)
            if len(found) != len(self.tensors):
                raise ArgumentTypeError(
                    f"{self.name}: its backward must return a gradient or None for each of "
                    f"{', '.join(self.tensors)}, and returned {len(found)} value(s)"
                )
            by_name = dict(zip(self.tensors, found, strict=True))
            return tuple(by_name.get(each["name"]) for each in self.inputs[: len(inputs)])

        torch.library.register_autograd(operator, differentiate, setup_context=save, lib=library)


def register(
    library: Library | ModuleType,
    namespace: str,
    *,
    names: Iterable[str] | None = None,
    backward: Mapping[str, Callable[..., Any]] | None = None,
) -> list[str]:
    """Defines `torch.ops.<namespace>.<op>` for a library's ops, or for `opsmith.ops`.

    It returns their names. By default those are all the ops but any that takes a subscript.

    `backward` has a function for some of them. It gets the gradient of each result, and then the
    op's arguments. It returns the gradient of the op's one tensor argument, or a tuple with a
    gradient or None for each.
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
    operators = {name: _Operator(ops[name]) for name in (ops if names is None else names)}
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
        if name in ("name", "_dir") or keyword.iskeyword(name):
            raise ArgumentValueError(f"PyTorch cannot have an operator called {name!r}")

    for name, each in operators.items():
        each.define(namespace, backward.get(name))
    return list(operators)
