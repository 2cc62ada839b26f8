"""Defines an op as a PyTorch operator, which `torch.compile` and `torch.export` understand."""

import keyword
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from opsmith import _autocast, _formats
from opsmith._autograd import Record, find_gradients
from opsmith._dispatch import is_tracing
from opsmith._errors import ArgumentTypeError, ArgumentValueError, InPlaceGradientError
from opsmith._interface import Json, flatten, interface_of, unflatten
from opsmith._native import Op
from opsmith._shapes import Arithmetic, Shaped, infer

torch: Any = import_module("torch")
if not hasattr(getattr(torch, "library", None), "custom_op"):
    raise ImportError(f"opsmith.torch needs PyTorch 2.4 or later, and this is {torch.__version__}")


def _holds(condition: Any) -> bool:
    """Whether a size condition holds. A symbolic one becomes a guard of the traced graph, or a
    run-time assertion if it depends on data."""
    try:
        torch._check(condition)
    except RuntimeError:
        return False
    return True


# The `torch.library.Library` of each operator, by qualified name. PyTorch removes an operator when
# its library is freed.
_DEFINITIONS: dict[str, Any] = {}
_SYMBOLIC = Arithmetic(torch.sym_min, torch.sym_max, torch.sym_not, _holds)

# A schema has no type for "one integer or a list", so `[2]` stands for `2`. PyTorch wraps a lone
# axis in a list by itself. It does not wrap a size, which may be symbolic.
_AXES = ("axes", "reversal")
_ONE_OR_LIST = (*_AXES, "per_dimension")


def _is_tensor(parameter: Json) -> bool:
    return parameter["kind"] in ("input", "inout", "result")


def spelled(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _unwrapped(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _define(library: Any, schema: str, run: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    name = schema.partition("(")[0]
    library.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    # PyTorch sets an attribute of the callable, which a bound method does not allow.
    library.impl(name, torch._disable_dynamo(partial(run)), "CompositeExplicitAutograd")
    torch.library.register_fake(f"{library.ns}::{name}", fake, lib=library)
    return getattr(getattr(torch.ops, library.ns), name).default


def can_be_named(name: str) -> bool:
    return name not in ("name", "_dir") and not keyword.iskeyword(name)


def is_defined(namespace: str, name: str) -> bool:
    return f"{namespace}::{name}" in _DEFINITIONS


class Operator:
    """One op as an operator: its schema, and its real and fake (shapes only) implementations."""

    def __init__(self, op: Op) -> None:
        self.op, self.name, self.interface = op, op.__name__, interface_of(op)
        self.description = self.interface.description
        if self.description["version"] > 3:
            raise ArgumentValueError(f"{self.name} was described by a newer opsmith")
        first = self.description["overloads"][0]
        self.inputs, self.results = self.interface.inputs, self.interface.results
        self.tensors, self.mutated = self.interface.tensors, self.interface.mutated
        decided = [each["dtype"] for each in self.inputs if _is_tensor(each)]
        self.chooses_dtype = any(name not in decided for name in first["variables"])
        self.widens = any("widens" in each for each in first["variables"].values())
        self.axes = [each["name"] for each in self.inputs if each["kind"] in ("axis", *_AXES)]
        self.has_subscript = any(each["kind"] == "subscript" for each in self.inputs)

    def declare(self, number: int) -> str:
        """The schema's text for one parameter, such as `SymInt k=0`.

        A default that is no constant, or that differs among the overloads, is declared as None.
        """
        parameter = self.inputs[number]
        kind, name = parameter["kind"], spelled(parameter["name"])
        default = parameter.get("default")
        if _is_tensor(parameter):
            kind_name = f"Tensor(a{number}!)" if kind == "inout" else "Tensor"
            kind_name += "[]" * ("length" in parameter)
            return f"{kind_name}? {name}=None" if "optional" in parameter else f"{kind_name} {name}"
        kind_name = {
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
            return f"{kind_name} {name}"
        defaults = {
            str(item)
            for overload in self.description["overloads"]
            for value in [overload["parameters"][number]["default"]]
            for item in (value if isinstance(value, list) else [value])
        }
        if len(defaults) == 1 and (constant := defaults.pop()).removeprefix("-").isdigit():
            return f"{kind_name} {name}={constant}"
        return f"{kind_name}? {name}=None"

    def schema(self) -> str:
        # Every parameter up to the last tensor is positional, since autograd ignores keyword-only
        # tensors. A schema also allows no default before a required positional argument.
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
        names = {spelled(each["name"]): each["name"] for each in self.inputs}
        named = {names.get(key, key): value for key, value in keywords.items()}
        named = dict(zip(names.values(), arguments, strict=False)) | named
        # In a schema, None stands for a default that differs among the overloads.
        named = {key: x for key, x in named.items() if x is not None or key not in self.axes}
        return self.unwrap(named, _ONE_OR_LIST)

    def unwrap(self, named: dict[str, Any], kinds: tuple[str, ...]) -> dict[str, Any]:
        chosen = {each["name"] for each in self.inputs if each["kind"] in kinds}
        return {key: _unwrapped(value) if key in chosen else value for key, value in named.items()}

    def refuse_tangents(self, named: dict[str, Any]) -> None:
        """Raises under forward-mode differentiation, where PyTorch would take the derivative to be
        0.

        `torch.func.jvp` has removed the tangents by now, so any float or complex tensor is refused.
        """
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
        if not self.tensors:
            named["device"] = named.get("device") or "cpu"
        return self.op._run(**named)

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
        listed = [named.get(each["name"]) for each in self.inputs]
        results = [_formats.follow(self.op, listed, *each) for each in enumerate(results)]
        return results[0] if len(results) == 1 else tuple(results) or None

    def define(self, namespace: str, backward: Callable[..., Any] | None) -> None:
        qualified = f"{namespace}::{self.name}"
        if earlier := _DEFINITIONS.pop(qualified, None):
            earlier._destroy()
        library = _DEFINITIONS[qualified] = torch.library.Library(namespace, "FRAGMENT")
        operator = _define(library, self.name + self.schema(), self.run, self.fake)
        if not self.results and not self.mutated:
            torch.fx.node.has_side_effect(operator)
        if self.mutated:
            library.impl(self.name, partial(self.refuse_gradients, operator), "Autograd")
        elif self.results:
            for device in ("CPU", "CUDA"):
                autocast = partial(self.autocast, operator, f"Autocast{device}")
                library.impl(self.name, autocast, f"Autocast{device}")
            if backward:
                self.attach(library, operator, backward)
            else:
                Backward(self).attach(library, operator)

    def autocast(self, operator: Any, key: str, *arguments: Any, **keywords: Any) -> Any:
        names = self.interface.input_names
        cast = _autocast.cast(self.op, dict(zip(names, arguments, strict=False)))
        keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
        with torch._C._ExcludeDispatchKeyGuard(keys):
            return operator(*cast.values(), **keywords)

    def refuse_gradients(self, operator: Any, *arguments: Any, **keywords: Any) -> Any:
        """The autograd kernel of an operator that writes in place. It raises if a gradient is
        required, because PyTorch would otherwise leave the write out of its graph."""
        if torch.is_grad_enabled() and any(
            torch.is_tensor(each) and each.requires_grad
            for each in torch.utils._pytree.tree_leaves((arguments, keywords))
        ):
            raise InPlaceGradientError(
                f"{self.name} writes in place, so it has no gradient, and an argument requires "
                "one; detach() that, or call it under torch.no_grad()"
            )
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments, **keywords)

    def in_order(self, ctx: Any, gradients: dict[str, Any]) -> tuple[Any, ...]:
        """A gradient or None for each argument of the call, and for each item of a list of tensors.
        PyTorch has left out the last arguments if they equal their defaults."""
        ordered = []
        for name, need in zip(self.interface.input_names, ctx.needs_input_grad, strict=False):
            found = gradients.get(name)
            ordered.append([None] * len(need) if found is None and type(need) is list else found)
        return tuple(ordered)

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
            return self.in_order(ctx, dict(zip(self.tensors, found, strict=True)))

        torch.library.register_autograd(operator, differentiate, setup_context=save, lib=library)


class Backward:
    """The derived gradient of an operator.

    It is a second operator, `_<name>_backward`, so that a tracer can record it. It is defined
    together with the first, so that a graph from PyTorch's cache finds it even in a process that
    has derived no gradient yet.
    """

    def __init__(self, forward: Operator) -> None:
        self.forward, self.op = forward, forward.op
        self.names = forward.interface.input_names

    def attach(self, library: Any, operator: Any) -> None:
        declared = [self.forward.declare(n).partition("=")[0] for n in range(len(self.names))]
        declared += [
            "Tensor?[] _values",
            "Tensor?[] _cotangents",
            "int[] _counts",
            "bool[] _wanted",
        ]
        schema = f"_{self.forward.name}_backward({', '.join(declared)}) -> Tensor[]"
        self.operator = _define(library, schema, self.run, self.fake)
        torch.library.register_autograd(
            operator, self.differentiate, setup_context=self.save, lib=library
        )

    def save(self, ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        keywords = keyword_only_inputs or {}
        named = dict(zip(self.names, inputs, strict=False))
        named |= {name: keywords[spelled(name)] for name in self.names[len(inputs) :]}
        ctx.record = Record(self.op, named, keeps_all=is_tracing())
        ctx.record.save(ctx, named, output)

    def differentiate(self, ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        record = ctx.record
        named, values, given = record.restore(ctx, flatten(cotangents)[0])
        if not given:
            found = {}
        elif is_tracing():
            flat = self.operator(
                *named.values(),
                *(record.flatten_results(each) for each in (values, given)),
                [-1 if count is None else count for count in record.result_counts],
                [name in record.wanted for name in self.names],
            )
            counts = flatten([named[name] for name in record.wanted])[1]
            found = dict(zip(record.wanted, unflatten(flat, counts), strict=True))
        else:
            found = find_gradients(
                self.op, self.forward.by_name((), named), record.wanted, values, given
            )
        return self.forward.in_order(ctx, found)

    def run(self, *arguments: Any) -> list[Any]:
        *own, values, cotangents, counts, is_wanted = arguments
        named = self.forward.by_name(tuple(own), {})
        wanted = tuple(name for name, is_it in zip(self.names, is_wanted, strict=True) if is_it)
        lengths = [None if count < 0 else count for count in counts]

        def by_result(flat: list[Any]) -> dict[str, Any]:
            pairs = zip(self.forward.interface.result_names, unflatten(flat, lengths), strict=True)
            return {name: x for name, x in pairs if all(y is not None for y in flatten([x])[0])}

        found = find_gradients(self.op, named, wanted, by_result(values), by_result(cotangents))
        gradients, inputs = (flatten([each[name] for name in wanted])[0] for each in (found, named))
        return list(map(_formats.conform, gradients, inputs))

    def fake(self, *arguments: Any) -> list[Any]:
        wanted = [x for x, is_it in zip(arguments, arguments[-1], strict=False) if is_it]
        return [_formats.empty_like(x, x.shape, x.dtype) for x in flatten(wanted)[0]]
