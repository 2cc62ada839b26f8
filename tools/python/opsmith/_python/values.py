"""What a Python expression evaluates to while an op is read."""

import ast
import enum
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from opsmith._python.dtypes import BOOL, COMPLEX, FLOAT, INT, DType
from opsmith._python.errors import Refusal

if TYPE_CHECKING:
    from opsmith._python.frames import Frame
    from opsmith._python.text import Line

# How tightly a formula's outermost operator binds.
Level = enum.IntEnum(
    "Level", "CHOICE OR AND NOT COMPARE BIT_OR BIT_XOR BIT_AND SHIFT SUM PRODUCT SIGN POWER ATOM"
)


@dataclass(frozen=True)
class Scalar:
    """A number in the op: the text of a formula, its type in Python, and what is known about it.

    In the dialect, an `INT` is an index and a `FLOAT` is an `f64`.
    """

    text: str
    type: DType
    level: Level = Level.ATOM
    constant: Any = None  # the Python number, if it is one
    is_literal: bool = False  # it is a number, or a choice among numbers, and has no dtype yet
    is_static: bool = False  # it depends only on sizes, so the def's signature can use it
    is_late: bool = False  # it is known only while the op runs, as a sum is
    is_data: bool = False  # it depends on a tensor's elements, or on a loop-carried variable
    is_fleeting: bool = False  # a later assignment may change what its text means
    # NumPy may wrap it in a narrow dtype, where a subscript would compute it in 64 bits.
    may_wrap: bool = False

    # Known bounds of an integer. An index that is known to be in range needs no run-time check. For
    # `i` in `range(a, n)`, `low` is `a` and `below` is `n`. `least` is a constant lower bound.
    least: int | None = None
    low: "Scalar | None" = None
    below: "Scalar | None" = None
    at_most: "Scalar | None" = None  # the value is at most this, or is 0

    factors: tuple["Scalar", ...] = ()  # the operands of a product of sizes
    difference: tuple["Scalar", "Scalar"] | None = None  # the operands of a subtraction
    indicator: str | None = None  # for a condition on a `bool` parameter, an index that is 1 or 0
    pack: str | None = None  # the pack whose number of elements this is
    axis_of: str | None = None  # the pack that this axis runs over
    is_axis: bool = False
    counts_pack: bool = False  # it is computed from a pack's number of elements, or its axis
    is_per_dimension: bool = False  # it has a value for each dimension of a pack

    version: object = None  # for a variable, a token that changes with each assignment

    # For a condition, the bounds that are known where it is true, and where it is false.
    facts_if: tuple["Fact", ...] = ()
    facts_unless: tuple["Fact", ...] = ()

    def within(self, level: int) -> str:
        """Its text as an operand at that level of precedence, in parentheses if it needs them."""
        return self.text if self.level >= level else f"({self.text})"

    @property
    def is_name(self) -> bool:
        return self.text[0] == "%" and self.text[1:].replace("_", "a").isalnum()

    @property
    def loads_an_index(self) -> bool:
        """Whether it has a nested subscript, as `x[ids[i]]` does. Such a text must not be repeated
        under a condition, because the compiler could no longer check the loaded index early."""
        return re.search(r"\[[^]]*\[", self.text) is not None

    @property
    def is_untyped(self) -> bool:
        """Whether the dialect converts it by itself to the other operand's dtype."""
        return self.type is INT or self.is_literal

    def is_at_least(self, bound: int) -> bool:
        return self.least is not None and self.least >= bound

    def is_within(self, size: "Scalar") -> bool:
        """Whether it is sure to be at most that size, or else at most 0."""
        if self.text == size.text or self.constant is not None:
            return self.text == size.text or size.is_at_least(self.constant)
        return any(end and end.is_within(size) for end in (self.below, self.at_most))

    def is_inside(self, size: "Scalar") -> bool:
        """Whether it is sure to be from 0 up to but not including that size."""
        return self.is_at_least(0) and self.below is not None and self.below.is_within(size)

    @property
    def identity(self) -> object:
        """Equal for two formulas that are sure to have the same value. It may be None."""
        return self.version or (None if self.is_fleeting else self.text)

    def knowing(self, facts: tuple["Fact", ...]) -> "Scalar":
        """The same value, with the bounds that those facts give it."""
        value = self
        for fact in facts:
            if fact.subject != self.identity:
                continue
            if fact.least is not None and not value.is_at_least(fact.least):
                value = replace(value, least=fact.least)
            if fact.below and not (value.below and value.below.is_static):
                value = replace(value, below=fact.below)
        return value


@dataclass(frozen=True)
class Fact:
    """What a condition tells: bounds of the integer whose `identity` is `subject`. A fact with no
    bounds says that the optional tensor named `subject` is not None."""

    subject: object
    least: int | None = None
    below: Scalar | None = None


def formula(text: str, dtype: DType, level: Level, *operands: Scalar, **facts: Any) -> Scalar:
    """A formula that inherits what is known of its operands."""
    per_dimension = any(x.is_per_dimension for x in operands)
    counts_pack = any(x.counts_pack for x in operands)
    if per_dimension and (counts_pack or dtype not in (INT, BOOL)):
        raise Refusal("an index for each dimension can only meet such indices, sizes and integers")
    inherited = {
        "is_late": any(x.is_late for x in operands),
        "is_data": any(x.is_data for x in operands),
        "is_fleeting": any(x.is_fleeting for x in operands),
        "counts_pack": counts_pack,
        "is_per_dimension": per_dimension,
    }
    return Scalar(text, dtype, level, **(inherited | facts))


def constant(number: Any) -> Scalar:
    if isinstance(number, bool):
        return Scalar(str(number).lower(), BOOL, constant=number)
    if isinstance(number, complex):
        real, imaginary = constant(number.real).text, constant(number.imag).text
        return Scalar(f"complex(f64({real}), {imaginary})", COMPLEX, constant=number)
    if isinstance(number, int) and not -(2**63) <= number < 2**64:
        raise Refusal("an integer has at most 64 bits here; write a larger number as a float")
    text = repr(number)
    level = Level.SIGN if text[0] == "-" else Level.ATOM
    if isinstance(number, float):
        return Scalar("nan" if math.isnan(number) else text, FLOAT, level, number, is_literal=True)
    end = Scalar(repr(number + 1), INT, constant=number + 1)
    return Scalar(text, INT, level, number, True, is_static=True, least=number, below=end)


class Items(tuple["Value", ...]):
    """A list display, `[a, b]`. It acts as a tuple, except that `x[[a, b]]` is not `x[a, b]`."""


@dataclass(eq=False)
class Zeros:
    """The line that fills a tensor from `empty` with zeros. It stays blank if the tensor's first
    use is a write, and gets its `text` if that is a read."""

    line: "Line"
    text: str

    def note(self, writes: bool) -> None:
        self.line.text, self.text = self.line.text or ("" if writes else self.text), ""


@dataclass(frozen=True)
class Storage:
    """A parameter, a result, a temp or a table."""

    name: str
    type: DType  # of an element; a list's or a table's may be weak
    dims: tuple[Scalar, ...]
    kind: str  # "input", "inout", "temp", "list" or "table"
    birth: int = 0  # greater for a storage that was made later
    is_optional: bool = False
    length: Scalar | None = None  # of a list of tensors, whose first subscript is the item
    offset: Scalar | None = None  # where a list's first element is stored
    declaration: "Line | None" = None  # of a temp that may become a result
    zeros: "Zeros | None" = None


@dataclass(frozen=True)
class Tensor:
    """A storage, or the part of it that some leading subscripts pick."""

    storage: Storage
    prefix: tuple["Scalar | Position", ...] = ()

    @property
    def all_dims(self) -> tuple[Scalar, ...]:
        length = self.storage.length
        return (length, *self.storage.dims) if length else self.storage.dims

    @property
    def dims(self) -> tuple[Scalar, ...]:
        return self.all_dims[len(self.prefix) :]

    @property
    def is_sequence(self) -> bool:
        """Whether it is a list or a tuple to Python, and so takes one subscript at a time."""
        return self.storage.kind in ("list", "table") or bool(
            self.storage.length and not self.prefix
        )

    def at(self, index: "Scalar | Position") -> "Tensor":
        return replace(self, prefix=(*self.prefix, index))


@dataclass(frozen=True)
class Position:
    """A subscript that is valid for only one dimension: `ravel(...)`, or `sum(size[:item]) + j`."""

    text: str
    dim: str
    is_complete: bool = True  # not so for `sum(size[:item])` alone


@dataclass(frozen=True)
class Each:
    """A size that differs among the items of a list. To Python it is a list of sizes."""

    size: Scalar
    length: Scalar
    before: Scalar | None = None  # the item, in `size[:item]`


@dataclass(frozen=True)
class Iteration:
    """An axis from `start` up to `stop`, and the item that Python would get at each value."""

    start: Scalar
    stop: Scalar
    item: Callable[[Scalar], "Value"]
    is_reversed: bool = False
    # Whether it is a `range`, which can be kept in a variable. An iterator cannot.
    is_range: bool = False


@dataclass(frozen=True)
class Closure:
    """A generator expression, a lambda or a nested function, with the names that it sees."""

    node: ast.GeneratorExp | ast.Lambda | ast.FunctionDef
    frame: "Frame"


@dataclass(frozen=True)
class Static:
    """A Python object that is no number: a module, a function, a dtype, a string or None."""

    object: Any


@dataclass(frozen=True)
class Missing:
    """The value of a variable that cannot be read here. Reading it raises `reason`."""

    reason: str


@dataclass(frozen=True)
class Unset:
    """The value of a variable on a path that never reads it, such as one that has raised."""

    number: str = "0"


Value: TypeAlias = (
    "Scalar | Tensor | Position | Each | Iteration | Closure | Static | Missing | Unset"
    " | tuple[Value, ...]"
)


def describe(value: Value) -> str:
    if isinstance(value, Scalar):
        return f"a number of type {value.type}"
    if isinstance(value, Tensor):
        return "a list" if value.is_sequence else "a tensor"
    if isinstance(value, Static):
        thing = getattr(value.object, "dtype", None) if is_dataclass(value.object) else None
        return (
            f"the dtype {thing}" if thing else repr(getattr(value.object, "__name__", value.object))
        )
    if isinstance(value, Closure):
        return "a generator" if isinstance(value.node, ast.GeneratorExp) else "a function"
    names = {tuple: "a tuple", Items: "a list", Iteration: "a range", Each: "a list of sizes"}
    return names.get(type(value), "a position that can only be a subscript")


def as_scalar(value: Value) -> Scalar:
    if isinstance(value, Scalar):
        return value
    advice = "; loop over its elements, as in x[i]" if isinstance(value, Tensor) else ""
    raise Refusal(f"this needs a number, and got {describe(value)}{advice}")
