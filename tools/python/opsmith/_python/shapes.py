"""Sizes and tensor types, as annotations spell them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any, NoReturn

from opsmith._errors import ArgumentTypeError

if TYPE_CHECKING:
    from opsmith._python.dtypes import DType


def _operator(symbol: str, is_reflected: bool = False) -> Callable[["Size", Any], "Size"]:
    def apply(self: "Size", other: Any) -> "Size":
        if not isinstance(other, int | Size):
            return NotImplemented  # type: ignore[no-any-return]
        if symbol == "+" and isinstance(other, int) and other == 0:
            return self
        return Size(symbol, (other, self) if is_reflected else (self, other))

    return apply


@dataclass(frozen=True)
class Size:
    """A name for a dimension, or with `operands`, arithmetic on such names."""

    name: str
    operands: tuple[Any, ...] = ()
    is_pack: bool = False  # any number of dimensions
    is_each: bool = False  # it differs among a list's items
    broadcasts: bool = False

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", is_reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", is_reflected=True)

    def __iter__(self) -> Iterator["Size"]:
        """This lets an annotation say `sum(size)`."""
        if not self.is_each or self.is_pack:
            self._refuse()
        yield Size("sum", (self,))

    def _refuse(self, *_: Any) -> NoReturn:
        raise ArgumentTypeError(
            f"the size {self!r} has a value only in an op's body. An annotation can use "
            "+, -, *, // and %; for anything else, leave out the return annotation"
        )

    __index__ = __lt__ = __gt__ = __le__ = __ge__ = _refuse
    __neg__ = __truediv__ = __rtruediv__ = __pow__ = __rpow__ = _refuse

    def __repr__(self) -> str:
        if len(self.operands) == 2:
            return f"({self.operands[0]!r} {self.name} {self.operands[1]!r})"
        return f"sum({self.operands[0]!r})" if self.operands else self.name


@dataclass(frozen=True)
class TensorType:
    """`T[m, n]`. While an op is interpreted, its dimensions are numbers."""

    dtype: "DType"
    dims: tuple[Any, ...]
    is_optional: bool = False
    broadcasts: bool = False
    number: "DType | None" = None  # the dtype of a number that may stand in its place

    def __or__(self, other: Any) -> "TensorType":
        return replace(self, is_optional=True) if other is None else replace(self, number=other)

    __ror__ = __or__

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(map(repr, self.dims)) or '()'}]"


@dataclass(frozen=True)
class Form:
    """An annotation such as `Axis[outer]` or `InOut[T[n]]`. `subject` is what is in the
    brackets."""

    kind: str
    subject: Any = None

    def __getitem__(self, subject: Any) -> Any:
        if self.kind == "broadcast" and isinstance(subject, Size | TensorType):
            return replace(subject, broadcasts=True)
        if (
            self.kind == "broadcast"
            or self.kind == "inout"
            and getattr(subject, "is_optional", False)
        ):
            raise ArgumentTypeError(
                "Broadcast takes a tensor or a pack, and InOut a tensor that is never None"
            )
        return Form(self.kind, subject)

    def __or__(self, other: Any) -> NoReturn:
        raise ArgumentTypeError("only a plain tensor, such as T[n], can be None or a number")

    def __repr__(self) -> str:
        return f"{self.kind}[{self.subject!r}]"


class Pack(int):
    """A pack's value under `op.interpret`: an int that counts its elements, and has its `shape`."""

    shape: tuple[int, ...]

    def __new__(cls, shape: tuple[int, ...]) -> "Pack":
        pack = super().__new__(cls, prod(shape))
        pack.shape = shape
        return pack
