"""`op.interpret`: runs an op's function as plain Python, on copies of its arguments.

The function gets each pack as one dimension. In a copy of its globals, each size is a number.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from math import prod
from types import CellType, FunctionType
from typing import Any

import numpy as np

from opsmith import _shapes
from opsmith._errors import ArgumentTypeError
from opsmith._interface import interface_of
from opsmith._native import Op
from opsmith._python import dtypes
from opsmith._python.frames import Function
from opsmith._python.shapes import Pack, Size, TensorType
from opsmith._python.translation import Translation

Json = Any


def _as_array(value: Any) -> Any:
    return np.asarray(value.detach() if hasattr(value, "detach") else value)


def _map(function: Callable[[Any], Any], parameter: Json, value: Any) -> Any:
    return [function(item) for item in value] if "length" in parameter else function(value)


class _Call:
    def __init__(self, translation: Translation, solver: _shapes.Solver) -> None:
        self.translation, self.solver = translation, solver
        self.copies: dict[Any, FunctionType] = {}

    # The function's names

    def size(self, name: str) -> Any:
        solver = self.solver
        if name in solver.each:
            return [Pack(item) for item in solver.each[name]]
        return Pack(solver.packs[name]) if name in solver.packs else int(solver.sizes[name])

    def resolve(self, thing: Any) -> Any:
        if isinstance(thing, Size) and thing.operands:
            operands = [self.resolve(operand) for operand in thing.operands]
            names = {"+": "add", "-": "sub", "*": "mul", "//": "floordiv", "%": "mod"}
            return (
                sum(*operands)
                if len(operands) == 1
                else getattr(operator, names[thing.name])(*operands)
            )
        if isinstance(thing, Size):
            return self.size(self.translation.sizes[thing.name])
        if isinstance(thing, TensorType):
            return TensorType(thing.dtype, self.resolve(thing.dims))
        if isinstance(thing, tuple):
            return tuple(map(self.resolve, thing))
        is_helper = isinstance(thing, FunctionType) and thing in self.translation.helpers
        return self.rebind(self.translation.helpers[thing]) if is_helper else thing

    def rebind(self, function: Function) -> FunctionType:
        """A copy of the function, which sees what the op saw when it was defined."""
        plain = function.function
        if plain not in self.copies:
            code, names = plain.__code__, dict(plain.__globals__)
            cells = dict(zip(code.co_freevars, plain.__closure__ or (), strict=True))
            cells |= {name: CellType() for name in cells.keys() & function.frozen.keys()}
            copy = FunctionType(
                code, names, None, self.resolve(plain.__defaults__), (*cells.values(),)
            )
            copy.__kwdefaults__, self.copies[plain] = plain.__kwdefaults__, copy
            for name, thing in function.frozen.items():
                if name in cells:
                    cells[name].cell_contents = self.resolve(thing)
                else:
                    names[name] = self.resolve(thing)
        return self.copies[plain]

    # Its arguments

    def arrange(self, parameter: Json, array: Any) -> Any:
        """The view that an `Axes`, a `Permutation` or a `Reversal` gives."""
        packs = [dim[1] for dim in parameter["dims"] if _shapes.is_pack(dim)]
        for each in self.solver.parameters.values():
            if each["kind"] == "axes" and each["dims"] == packs[1:]:
                listed = sorted(self.solver.list_dims(each, array.ndim))
                return np.moveaxis(array, listed, range(array.ndim - len(listed), array.ndim))
            if each["kind"] in ("permutation", "reversal") and parameter["name"] in each["dims"]:
                listed = self.solver.list_dims(each, array.ndim)
                return (
                    np.flip(array, listed)
                    if each["kind"] == "reversal"
                    else array.transpose(listed)
                )
        return array

    def flatten(self, parameter: Json, array: Any, item: int) -> Any:
        parts = []
        for dim in parameter["dims"]:
            name = dim[1] if _shapes.is_pack(dim) else dim
            if name == parameter.get("each"):
                parts.append(self.solver.each[name][item])
            else:
                parts.append(
                    self.solver.packs[name] if _shapes.is_pack(dim) else [self.solver.evaluate(dim)]
                )
        whole = np.broadcast_to(self.arrange(parameter, array), [n for part in parts for n in part])
        return np.array(whole).reshape([prod(part) for part in parts])

    def argument(self, parameter: Json, value: Any) -> Any:
        kind, name = parameter["kind"], parameter["name"]
        if kind in ("input", "inout") and value is not None:
            if "length" in parameter:
                return [self.flatten(parameter, item, number) for number, item in enumerate(value)]
            return self.flatten(parameter, value, 0)
        if kind in ("index", "indices"):
            numbers = [self.size(size) for size in parameter["dims"]]
            convert = self.translation.scalars.get(name, int)
            return convert(numbers[0]) if kind == "index" else tuple(numbers)
        if kind == "per_dimension":
            return np.array(self.solver.packs[name], int)
        if kind != "scalar":
            return value
        if value is None:
            value = inspect.signature(self.translation.function.function).parameters[name].default
        if value is inspect.Parameter.empty:
            raise ArgumentTypeError(f"{self.solver.op}: '{name}' is missing")
        return self.translation.scalars[name](value)


class Interpreter:
    """Runs the body as plain Python, where `print` and a debugger work. It returns NumPy's arrays."""

    def __init__(self, overloads: Sequence[Translation], compile_op: Callable[[], Op]) -> None:
        self.overloads, self.compile_op = overloads, compile_op

    def __call__(self, *arguments: Any, dtype: Any = None, **keywords: Any) -> Any:
        interface = interface_of(self.compile_op())
        named = dict(zip(interface.input_names, arguments, strict=False))
        if len(arguments) > len(named) or keywords.keys() - ({*interface.input_names} - {*named}):
            raise ArgumentTypeError(f"{interface.name} takes {', '.join(interface.input_names)}")
        named |= keywords
        targets = self.prepare_tensors(interface.inputs, named)
        shaped = dict(named)
        for parameter in interface.inputs:
            name = parameter["name"]
            if name in interface.tensors and named.get(name) is not None:
                shaped[name] = _map(
                    lambda x: _shapes.Shaped(x.shape, x.dtype.name), parameter, named[name]
                )
            elif named.get(name) is None and not parameter.keys() & {"default", "optional"}:
                raise ArgumentTypeError(f"{interface.name}: '{name}' is missing")
        chosen = None if dtype is None else np.dtype(dtype).name
        solver, shapes = _shapes.solve(interface.name, interface.description, shaped, chosen)
        number = next(
            n for n, x in enumerate(interface.description["overloads"]) if x is solver.overload
        )
        call = _Call(self.overloads[number], solver)
        inputs = [solver.parameters[name] for name in interface.input_names]
        token = dtypes.BINDING.set(solver.dtypes)
        try:
            passed = {x["name"]: call.argument(x, named.get(x["name"])) for x in inputs}
            function = call.rebind(call.translation.function)
            values = list(passed.values())
            count = function.__code__.co_argcount
            returned = function(*values[:count], **dict(list(passed.items())[count:]))
        finally:
            dtypes.BINDING.reset(token)
        for parameter in (x for x in inputs if x["kind"] == "inout"):
            name, is_list = parameter["name"], "length" in parameter
            for array, new in zip(
                *([x[name]] if not is_list else x[name] for x in (named, passed)), strict=True
            ):
                view = call.arrange(parameter, array)
                view[...] = new.reshape(view.shape)
        for array, index, picked in targets:
            array[index] = picked
        results = [*map(_restore, returned if len(shapes) > 1 else [returned], shapes)]
        return tuple(results) if len(results) > 1 else results[0] if results else None

    @staticmethod
    def prepare_tensors(inputs: list[Json], named: dict[str, Any]) -> list[tuple[Any, Any, Any]]:
        """Makes arrays of the tensors. Returns what must be written back through a subscript."""
        arrays = [
            x
            for x in inputs
            if x["kind"] in ("input", "inout") and named.get(x["name"]) is not None
        ]
        for parameter in arrays:
            value = named[parameter["name"]]
            if "or" in parameter and not hasattr(value, "__dlpack__"):
                value = np.asarray(value, _as_array(named[arrays[0]["name"]]).dtype)
            named[parameter["name"]] = _map(_as_array, parameter, value)
        targets = []
        for parameter in (x for x in inputs if x["kind"] == "subscript"):
            name = parameter["dims"][0]
            array, index = named[name], named[parameter["name"]]
            named[name] = np.array(array[index])
            if any(x["name"] == name and x["kind"] == "inout" for x in inputs):
                targets.append((array, index, named[name]))
        return targets


def _restore(value: Any, shaped: Any) -> Any:
    if isinstance(shaped, list):
        return [*map(_restore, value, shaped)]
    return np.asarray(value, dtypes.BY_NAME[shaped.dtype].dtype).reshape(shaped.shape)
