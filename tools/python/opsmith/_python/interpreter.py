"""`op.interpret`: runs an op's function as plain Python, on copies of its arguments.

The function gets each pack as one dimension. In a copy of its globals, each size is a number.
"""

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from math import prod
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from opsmith import _shapes
from opsmith._errors import ArgumentTypeError, ArgumentValueError
from opsmith._frameworks import describe_dtype
from opsmith._interface import Interface, Json, find_view, flatten, interface_of
from opsmith._native import Op
from opsmith._python import dtypes
from opsmith._python.frames import Function
from opsmith._python.shapes import Pack, Size, TensorType
from opsmith._python.translation import Translation


def _as_array(value: Any) -> Any:
    return np.asarray(value.detach() if hasattr(value, "detach") else value)


def _map(function: Callable[[Any], Any], parameter: Json, value: Any) -> Any:
    return [function(item) for item in value] if "length" in parameter else function(value)


class _Call:
    def __init__(self, translation: Translation, solver: _shapes.Solver) -> None:
        self.translation, self.solver = translation, solver
        self.copies: dict[Any, Any] = {}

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
        if isinstance(thing, Size) and thing.name in self.translation.sizes:
            return self.size(self.translation.sizes[thing.name])
        if isinstance(thing, TensorType):
            return TensorType(thing.dtype, self.resolve(thing.dims))
        if isinstance(thing, tuple):
            return tuple(map(self.resolve, thing))
        if isinstance(thing, ModuleType) and thing in self.translation.attributes:
            if thing not in self.copies:
                self.copies[thing] = copy = ModuleType(thing.__name__)
                frozen = self.translation.attributes[thing].items()
                vars(copy).update(vars(thing), **{name: self.resolve(x) for name, x in frozen})
            return self.copies[thing]
        if isinstance(thing, Op) and hasattr(thing, "interpret"):
            return thing.interpret
        is_helper = isinstance(thing, FunctionType) and thing in self.translation.helpers
        return self.rebind(self.translation.helpers[thing]) if is_helper else thing

    def rebind(self, function: Function) -> Any:
        """A copy of the function, which sees what the op saw when it was defined."""
        plain = function.function
        if plain not in self.copies:
            code, names = plain.__code__, dict(plain.__globals__)
            cells = dict(zip(code.co_freevars, plain.__closure__ or (), strict=True))
            cells |= {name: CellType() for name in cells.keys() & function.frozen.keys()}
            copy = FunctionType(
                code, names, None, self.resolve(plain.__defaults__), (*cells.values(),)
            )
            self.copies[plain], defaults = copy, plain.__kwdefaults__ or {}
            copy.__kwdefaults__ = {name: self.resolve(value) for name, value in defaults.items()}
            for name, thing in function.frozen.items():
                if name in cells:
                    cells[name].cell_contents = self.resolve(thing)
                else:
                    names[name] = self.resolve(thing)
        return self.copies[plain]

    # Its arguments

    def arrange(self, parameter: Json, array: Any) -> Any:
        """The view that an `Axes`, a `Permutation` or a `Reversal` gives."""
        view = find_view(self.solver.parameters.values(), parameter)
        if view is None:
            return array
        listed = self.solver.list_dims(view, array.ndim)
        if view["kind"] == "axes":
            return np.moveaxis(array, sorted(listed), range(array.ndim - len(listed), array.ndim))
        if view["kind"] == "reversal":
            return np.flip(array, tuple(listed))
        return array.transpose(listed)

    def merge_packs(self, parameter: Json, array: Any, item: int) -> Any:
        """A copy of the array with one dimension for each pack, as the function expects."""
        parts = self.solver.sizes_of(parameter, item)
        whole = np.broadcast_to(self.arrange(parameter, array), [n for part in parts for n in part])
        return np.array(whole).reshape([prod(part) for part in parts])

    def argument(self, parameter: Json, value: Any) -> Any:
        kind, name = parameter["kind"], parameter["name"]
        if kind in ("input", "inout") and value is not None:
            if "length" in parameter:
                return [
                    self.merge_packs(parameter, item, number) for number, item in enumerate(value)
                ]
            return self.merge_packs(parameter, value, 0)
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
        converted = self.translation.scalars[name](value)
        if isinstance(converted, np.integer) and int(converted) != value:
            raise ArgumentValueError(f"{self.solver.op}: '{name}' = {value} does not fit")
        return converted

    def run(self, names: list[str], named: dict[str, Any]) -> Any:
        """Calls the function, and copies what it has written back to the `InOut` tensors."""
        inputs = [self.solver.parameters[name] for name in names]
        with _as_in_an_op(self.solver.dtypes):
            passed = {x["name"]: self.argument(x, named.get(x["name"])) for x in inputs}
            function = self.rebind(self.translation.function)
            count, pairs = function.__code__.co_argcount, list(passed.items())
            returned = function(*(value for _, value in pairs[:count]), **dict(pairs[count:]))
        for parameter in (x for x in inputs if x["kind"] == "inout"):
            old, new = named[parameter["name"]], passed[parameter["name"]]
            for array, values in (
                zip(old, new, strict=True) if "length" in parameter else [(old, new)]
            ):
                view = self.arrange(parameter, array)
                view[...] = values.reshape(view.shape)
        return returned


@contextlib.contextmanager
def _as_in_an_op(binding: dict[str, str]) -> Iterator[None]:
    """Gives the type variables their dtypes, and NumPy 1 the promotion rules of NumPy 2."""
    numpy: Any = np
    with contextlib.ExitStack() as stack:
        stack.callback(dtypes.BINDING.reset, dtypes.BINDING.set(binding))
        if np.__version__.startswith("1."):
            stack.callback(numpy._set_promotion_state, numpy._get_promotion_state())
            numpy._set_promotion_state("weak")
        yield


def _model_of(parameter: Json, tensors: list[Json]) -> str:
    """The tensor whose dtype a number takes, if it is passed in place of a tensor."""
    alike = (x for x in tensors if x is not parameter and x["dtype"] == parameter["or"])
    return str(next(alike, tensors[0])["name"])


def _take_tensors(interface: Interface, named: dict[str, Any]) -> Callable[[], None]:
    """Replaces the tensors in `named` by NumPy arrays, with any `Subscript` applied.

    Returns a function that copies an `InOut` tensor's selected elements back to the caller's.
    """
    given = [
        x
        for x in interface.inputs
        if x["name"] in interface.tensors and named.get(x["name"]) is not None
    ]
    for parameter in given:
        value = named[parameter["name"]]
        if "or" in parameter and not hasattr(value, "__dlpack__"):
            value = np.asarray(value, _as_array(named[_model_of(parameter, given)]).dtype)
        named[parameter["name"]] = _map(_as_array, parameter, value)
    for parameter in (x for x in interface.inputs if x["kind"] == "subscript"):
        name = parameter["dims"][0]
        array, index = named[name], named.get(parameter["name"])
        named[name] = np.array(array[index])
        if name in interface.mutated:
            return functools.partial(array.__setitem__, index, named[name])
    return lambda: None


def _shapes_of(interface: Interface, named: dict[str, Any]) -> dict[str, Any]:
    shaped = dict(named)
    for parameter in interface.inputs:
        name, value = parameter["name"], named.get(parameter["name"])
        if value is None and not parameter.keys() & {"default", "optional"}:
            raise ArgumentTypeError(f"{interface.name}: '{name}' is missing")
        if parameter["kind"] == "index" and not hasattr(value, "__index__") and value is not None:
            raise ArgumentTypeError(f"{interface.name}: '{name}' must be an integer")
        if value is not None and name in interface.tensors:
            shaped[name] = _map(lambda x: _shapes.Shaped(x.shape, x.dtype.name), parameter, value)
    return shaped


def _restore(value: Any, shaped: Any) -> Any:
    if isinstance(shaped, list):
        return [*map(_restore, value, shaped)]
    return np.asarray(value, dtypes.BY_NAME[shaped.dtype].dtype).reshape(shaped.shape)


class Interpreter:
    """Runs the body as plain Python, where `print` and a debugger work."""

    def __init__(self, overloads: Sequence[Translation], compile_op: Callable[[], Op]) -> None:
        self.overloads, self.compile_op = overloads, compile_op

    def __call__(
        self, /, *arguments: Any, dtype: Any = None, out: Any = None, **keywords: Any
    ) -> Any:
        interface = interface_of(self.compile_op())
        names, description = interface.input_names, interface.description
        named = dict(zip(names, arguments, strict=False))
        if len(arguments) > len(named) or keywords.keys() - ({*names} - {*named}):
            raise ArgumentTypeError(f"{interface.name} takes {', '.join(names)}")
        named |= keywords
        write_back = _take_tensors(interface, named)
        chosen = None if dtype is None else describe_dtype(interface.name, dtype)[0]
        solver, shapes = _shapes.solve(
            interface.name, description, _shapes_of(interface, named), chosen
        )
        translation = self.overloads[description["overloads"].index(solver.overload)]
        if message := translation.options.find_exclusion(solver.dtypes):
            raise ArgumentTypeError(f"{interface.name}: {message}")
        returned = _Call(translation, solver).run(names, named)
        write_back()
        results = [*map(_restore, returned if len(shapes) > 1 else [returned], shapes)]
        if out is not None:
            targets = flatten(out if len(results) > 1 else [out])[0]
            for target, result in zip(targets, flatten(results)[0], strict=True):
                _as_array(target)[...] = result
            return out
        return tuple(results) if len(results) > 1 else results[0] if results else None
