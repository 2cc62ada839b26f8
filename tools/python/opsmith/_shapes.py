"""Works out the shapes and dtypes of an op's results from its description, without calling it.

The sizes may be symbolic, as under `torch.compile` or where one Python op calls another. The
runtime does the same work for real calls, and checks more. docs/reference/c.md has the format of a
description.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any

from opsmith._errors import ArgumentTypeError, ArgumentValueError, OutOfRangeError
from opsmith._interface import Json, find_view, is_pack, packs_of

Size = Any  # an int, or what stands for one


@dataclass(frozen=True)
class Shaped:
    shape: tuple[Size, ...]
    dtype: str


@dataclass(frozen=True)
class Arithmetic:
    """The operations that a kind of symbolic size must supply. Python's `min`, `max` and `not`
    would force the symbols to take values."""

    least: Callable[[Size, Size], Size] = min
    greatest: Callable[[Size, Size], Size] = max
    negation: Callable[[Any], Any] = operator.not_
    holds: Callable[[Any], bool] = bool  # for a condition without which the call is refused


_OPERATORS: dict[str, Callable[[Size, Size], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "factors": operator.mul,
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "and": operator.and_,
    "or": operator.or_,
}
_FORMS = {
    "real": {"complex64": "float32", "complex128": "float64"},
    "complex": {"float32": "complex64", "float64": "complex128"},
}


class _Unfit(ArgumentValueError):
    """The arguments do not fit this overload, so the next one is tried."""


class _UnfitDtype(_Unfit, ArgumentTypeError):
    """An argument's dtype does not fit this overload. A real call raises a TypeError for that."""


def _as_list(value: Any, count: int) -> list[Any]:
    """A list of integers, or one that stands for that many."""
    return list(value) if isinstance(value, Sequence) else [value] * count


def _names_in(expr: Json) -> list[str]:
    if isinstance(expr, list):
        return [name for operand in expr[1:] for name in _names_in(operand)]
    return [expr] if isinstance(expr, str) else []


class Solver:
    """Finds one overload's sizes and dtypes from the arguments of a call."""

    def __init__(
        self, op: str, overload: Json, arguments: dict[str, Any], arithmetic: Arithmetic
    ) -> None:
        self.op, self.overload, self.arguments, self.math = op, overload, arguments, arithmetic
        self.parameters = {each["name"]: each for each in overload["parameters"]}
        self.dtypes: dict[str, str] = {}
        self.sizes: dict[str, Size] = {}
        self.packs: dict[str, tuple[Size, ...]] = {}  # each pack's shape, and each `index<pack>`
        self.dim: int | None = None  # the pack's dimension, in `take_for_each_dim`
        self.each: dict[str, list[Any]] = {}  # a size or a pack, for each item of a list
        self.given: dict[str, list[Size]] = {}  # a parameter's sizes outside its packs

    def require(self, condition: Any, problem: str) -> None:
        if not self.math.holds(condition):
            raise ArgumentValueError(f"{self.op}: {problem}")

    def evaluate(self, expr: Json) -> Size:
        if not isinstance(expr, list):
            if expr in self.packs:
                return prod(self.packs[expr]) if self.dim is None else self.packs[expr][self.dim]
            return self.sizes[expr] if isinstance(expr, str) else expr
        kind, operands = expr[0], [self.evaluate(operand) for operand in expr[1:]]
        first = operands[0]
        if kind in ("floordiv", "ceildiv", "mod"):
            self.require(operands[1] > 0, "a size divides by a number that is not positive")
            if kind == "mod":
                return first % operands[1]
            return (first + (operands[1] - 1 if kind == "ceildiv" else 0)) // operands[1]
        if kind in ("min", "max"):
            return reduce(self.math.least if kind == "min" else self.math.greatest, operands)
        if kind == "not":
            return self.math.negation(first)
        if kind in ("neg", "abs"):
            return -first if kind == "neg" else self.math.greatest(first, -first)
        return reduce(_OPERATORS[kind], operands)

    def dtype_of(self, dtype: Json) -> str:
        if isinstance(dtype, list):
            plain = self.dtype_of(dtype[1])
            return _FORMS[dtype[0]].get(plain, plain)
        return self.dtypes.get(dtype, str(dtype))

    def admit(self, parameter: Json, tensor: Shaped) -> None:
        """Tests the rank and the dtype, as choosing an overload does."""
        dims, dtype, name = parameter["dims"], parameter["dtype"], parameter["name"]
        named, rank = sum(not is_pack(dim) for dim in dims), len(tensor.shape)
        if (rank < named and "broadcast" not in parameter) or rank > named == len(dims):
            raise _Unfit(f"{self.op}: '{name}' cannot have {rank} dimension(s)")
        variable = self.overload["variables"].get(dtype) if isinstance(dtype, str) else None
        if variable and tensor.dtype in variable["dtypes"]:
            self.dtypes.setdefault(dtype, tensor.dtype)
        if self.dtype_of(dtype) != tensor.dtype:
            raise _UnfitDtype(f"{self.op}: '{name}' cannot be {tensor.dtype}")

    def given_or_default(self, parameter: Json) -> Any:
        """The argument for a parameter that lists dimensions, or has an integer for each."""
        value, default = self.arguments.get(parameter["name"]), parameter.get("default")
        if value is None and default is None:
            raise ArgumentTypeError(f"{self.op}: '{parameter['name']}' is missing")
        if value is None:
            return default if default == "all" else default[0]
        return value

    def list_dims(self, parameter: Json, rank: int) -> list[int]:
        name, value = parameter["name"], self.given_or_default(parameter)
        axes = range(rank) if isinstance(value, str) else [int(x) for x in _as_list(value, 1)]
        for axis in axes:
            if not -rank <= axis < rank:
                raise OutOfRangeError(f"{self.op}: '{name}' is out of range, at {axis}")
        dims = [axis % rank for axis in axes]
        self.require(len(set(dims)) == len(dims), f"'{name}' names a dimension twice")
        return dims

    def arrange(self, tensor: Json, shape: tuple[Size, ...]) -> tuple[Size, ...]:
        """The shape as the op sees it through an `axes`, a `permutation` or a `reversal`."""
        view = find_view(self.parameters.values(), tensor)
        if view is None:
            return shape
        dims = self.list_dims(view, len(shape))
        if view["kind"] == "axes":
            kept = tuple(size for dim, size in enumerate(shape) if dim not in dims)
            self.packs[packs_of(tensor)[0]] = kept
            return kept + tuple(shape[dim] for dim in sorted(dims))
        if view["kind"] == "permutation":
            self.require(len(dims) == len(shape), f"'{view['name']}' leaves out a dimension")
            return tuple(shape[dim] for dim in dims)
        return shape

    def bind_per_dimension(self, parameter: Json) -> None:
        name, rank = parameter["name"], len(self.packs[parameter["dims"][0]])
        self.packs[name] = tuple(_as_list(self.given_or_default(parameter), rank))
        self.require(len(self.packs[name]) == rank, f"'{name}' must be {rank} integer(s)")

    def first_pack_rank(self, parameter: Json, pack: str, packed: int) -> int:
        """How many of a tensor's `packed` dimensions belong to the first of its two packs. The op's
        `axis` argument decides that, unless an earlier tensor has."""
        if pack in self.packs:
            return len(self.packs[pack])
        axis = next(
            each
            for each in self.parameters.values()
            if each["kind"] == "axis" and each["dims"] == [pack]
        )
        number = self.arguments.get(axis["name"])
        number = int(axis["default"][0] if number is None else number)
        counted = parameter["axis"]
        rank = number + (packed + counted["outside"]) * (number < 0) - counted["before"]
        if not 0 <= rank <= packed:
            raise OutOfRangeError(f"{self.op}: '{axis['name']}' is out of range, at {number}")
        return int(rank)

    def join_pack(self, name: str, dim: Json, own: tuple[Size, ...]) -> None:
        """Records a tensor's shape for a pack. It must equal, or broadcast with, the earlier
        ones."""
        known = self.packs.setdefault(dim[1], own)
        problem = f"'{name}' does not agree with the other arguments about {dim[1]}"
        if dim[0] == "pack":
            self.require(len(own) == len(known), problem)
        rank = max(len(own), len(known))
        joined = []
        for mine, theirs in zip(
            *((1,) * (rank - len(each)) + each for each in (own, known)), strict=True
        ):
            broadcasts = dim[0] != "pack" and (mine == 1 or theirs == 1)
            if not broadcasts:
                self.require(mine == theirs, problem)
            joined.append(mine if broadcasts and theirs == 1 else theirs)
        self.packs[dim[1]] = tuple(joined)

    def bind_shape(self, parameter: Json, shape: tuple[Size, ...]) -> None:
        dims, name, each = parameter["dims"], parameter["name"], parameter.get("each")
        packs = packs_of(parameter)
        packed = len(shape) - len(dims) + len(packs)
        shape = (1,) * -packed + shape
        ranks = [packed]
        if len(packs) == 2:
            first = self.first_pack_rank(parameter, packs[0], packed)
            self.require(first <= packed, f"'{name}' has too few dimensions")
            ranks = [first, packed - first]
        named: list[Any] = []
        for dim in dims:
            count = ranks.pop(0) if is_pack(dim) else 1
            own, shape = shape[:count], shape[count:]
            if each and each == (dim[1] if is_pack(dim) else dim):
                self.each.setdefault(f"{name}.{each}", []).append(own)
            elif is_pack(dim):
                self.join_pack(name, dim, own)
            named += [] if is_pack(dim) else own
        self.given.setdefault(name, named)

    def bind(self, parameter: Json, value: Any) -> None:
        name, kind, each = parameter["name"], parameter["kind"], parameter.get("each")
        if "length" in parameter:
            count = self.sizes.setdefault(parameter["length"], len(value))
            self.require(count == len(value), f"'{name}' must have {count} items")
        if kind == "sizes":
            self.each[f"{name}.{each}"] = [(size,) for size in value]
        elif kind in ("index", "indices"):
            count = len(parameter["dims"])
            self.given[name] = _as_list(value, count)
            self.require(len(self.given[name]) == count, f"'{name}' must be {count} integer(s)")
        elif kind in ("input", "inout"):
            self.require(bool(value), f"'{name}' must not be empty")
            for tensor in value if "length" in parameter else [value]:
                self.bind_shape(parameter, self.arrange(parameter, tensor.shape))
        if each:
            items = self.each.setdefault(each, self.each[f"{name}.{each}"])
            self.sizes[f"sum({each})"] = sum(prod(item) for item in items)

    def take(self, step: Json) -> None:
        """Evaluates one of the description's `steps`."""
        expr, defines = step["expr"], step.get("defines")
        if "when" in step:
            if not self.evaluate(expr):
                raise _Unfit(f"{self.op}: no overload fits")
        elif "require" in step:
            if not self.math.holds(self.evaluate(expr)):
                raise ArgumentValueError(f"{self.op}: {self.format(step['require'])}")
        elif "given" in step:
            self.take_given(expr, defines, self.parameters[step["given"][0]], step["given"][1])
        else:
            self.sizes[defines] = self.evaluate(expr)

    def take_for_each_dim(self, step: Json) -> None:
        """A `let *pack` or a `require each`."""
        expr, defines, sizes = step["expr"], step.get("defines"), []
        rank = next(len(self.packs[name]) for name in _names_in(expr) if name in self.packs)
        for dim in range(rank):
            self.dim = dim
            if defines:
                sizes.append(self.evaluate(expr))
                self.require(sizes[-1] >= 0, f"*{defines} would have a negative size")
            else:
                self.take(step)
        self.dim = None
        if defines:
            self.packs[defines] = tuple(sizes)

    def format(self, message: str) -> str:
        for name in [*self.sizes, *self.packs]:
            if (field := "{" + name + "}") in message:
                message = message.replace(field, str(self.evaluate(name)))
        return message.replace("{{", "{").replace("}}", "}")

    def take_given(self, expr: Json, defines: str | None, parameter: Json, item: int) -> None:
        """Equates `expr` with one dimension or integer of an argument, and solves for `defines`.

        Given a dimension `(c, k)` of 12 where `k` is 3, this finds that `c` is 4.
        """
        name = parameter["name"]
        if name not in self.given and "optional" in parameter:
            return
        given = (
            self.given[name][item]
            if name in self.given
            else self.evaluate(parameter["default"][item])
        )
        if defines:
            factors = expr[1:] if isinstance(expr, list) else []
            others = prod(self.evaluate(factor) for factor in factors if factor != defines)
            self.require(others > 0, f"'{name}' does not tell what {defines} is")
            self.sizes[defines] = given // others
        if defines != expr and not ("broadcast" in parameter and given == 1):
            self.require(
                self.evaluate(expr) == given, f"'{name}' does not agree with the other arguments"
            )

    def sizes_of(self, tensor: Json, item: int) -> list[Sequence[Size]]:
        """The sizes that each declared dimension stands for: `[(2, 3), (5,)]` for `[*batch, n]`."""
        groups = []
        for dim in tensor["dims"]:
            name = dim[1] if is_pack(dim) else dim
            if name == tensor.get("each"):
                groups.append(self.each[name][item])
            else:
                groups.append(self.packs[name] if is_pack(dim) else (self.evaluate(dim),))
        return groups

    def shape_of(self, result: Json, item: int) -> Shaped:
        parameters = self.parameters.values()
        if view := find_view(parameters, result):
            # The result has the shape in which the caller passed the view's first tensor.
            alike = (x["name"] for x in parameters if x["dims"] == result["dims"])
            first = next(alike) if view["kind"] == "axes" else view["dims"][0]
            return Shaped(self.arguments[first].shape, self.dtype_of(result["dtype"]))
        shape = [size for group in self.sizes_of(result, item) for size in group]
        for size in shape:
            self.require(size >= 0, f"'{result['name']}' would have a negative size")
        return Shaped(tuple(shape), self.dtype_of(result["dtype"]))

    def solve(self, dtype: str | None) -> list[Any]:
        passed = [
            (parameter, self.arguments[name])
            for name, parameter in self.parameters.items()
            if self.arguments.get(name) is not None
        ]
        for parameter, value in passed:
            if parameter["kind"] in ("input", "inout"):
                for tensor in value if "length" in parameter else [value]:
                    self.admit(parameter, tensor)
        # Tensors that may broadcast are bound last, so that the others decide each pack's shape.
        passed.sort(key=lambda pair: "broadcast_pack" in str(pair[0]["dims"]))
        for parameter, value in passed:
            self.bind(parameter, value)
        for parameter in self.parameters.values():
            if parameter["kind"] == "per_dimension":
                self.bind_per_dimension(parameter)
        for step in self.overload["steps"]:
            (self.take_for_each_dim if "each" in step else self.take)(step)
        for name, variable in self.overload["variables"].items():
            default = variable.get("default")
            if "widens" in variable:
                default = re.sub(r"int\d+$", "int64", self.dtypes[variable["widens"]])
            chosen = self.dtypes.setdefault(name, dtype or default)
            if chosen not in variable["dtypes"]:
                raise ArgumentTypeError(f"{self.op}: its results cannot have the dtype {chosen}")
        return [
            [self.shape_of(result, item) for item in range(self.evaluate(result["length"]))]
            if "length" in result
            else self.shape_of(result, 0)
            for result in self.parameters.values()
            if result["kind"] == "result"
        ]


def solve(
    op: str,
    description: Json,
    arguments: dict[str, Any],
    dtype: str | None,
    math: Arithmetic = Arithmetic(),  # noqa: B008
) -> tuple[Solver, list[Any]]:
    """The solver of the overload that fits, and a `Shaped` or a list of them for each result.
    Tensors among the arguments are `Shaped`."""
    *earlier, last = (Solver(op, each, arguments, math) for each in description["overloads"])
    for solver in earlier:
        try:
            return solver, solver.solve(dtype)
        except _Unfit:
            continue
    return last, last.solve(dtype)


def infer(
    op: str, description: Json, arguments: dict[str, Any], dtype: str | None, math: Arithmetic
) -> list[Any]:
    return solve(op, description, arguments, dtype, math)[1]
