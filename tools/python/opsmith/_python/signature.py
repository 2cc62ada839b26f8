"""Reads an op's annotations into the parameters and the type variables of its def."""

from __future__ import annotations

import ast
import inspect
import typing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from opsmith._python import elements, objects
from opsmith._python.conversions import as_int, convert
from opsmith._python.dtypes import BOOL, COMPLEX, FLOAT, INT, DType, Variable
from opsmith._python.errors import Refusal
from opsmith._python.shapes import Form, Size, TensorType
from opsmith._python.text import Line, quote
from opsmith._python.values import (
    Each,
    Level,
    Missing,
    Scalar,
    Storage,
    Tensor,
    Value,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

_RESERVED = ("out", "dtype", "device", "stream", "threads")
_VIEWS = ("permutation", "reversal", "subscript")
_ITEMS = Size("items")  # the length that an op's lists share, unless they name their own
_EXPECTED = "a tensor such as T[n], a dtype such as T, or int, float or bool"


def unwrap(annotation: Any) -> Any:
    """`Optional[x]` is `x | None`, and `list[x]` is `List[items, x]`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union and isinstance(arguments[0], TensorType):
        return replace(arguments[0], is_optional=True)
    return Form("list", (_ITEMS, *arguments)) if origin is list else annotation


def _sizes_in(thing: Any) -> list[Size]:
    if isinstance(thing, Size) and not thing.operands:
        return [thing]
    inner = getattr(thing, "operands", None) or getattr(thing, "dims", None)
    inner = [thing.subject] if isinstance(thing, Form) else inner
    parts = thing if isinstance(thing, tuple) else inner or typing.get_args(thing)
    return [size for part in parts for size in _sizes_in(unwrap(part))]


class Signature:
    def __init__(self, reader: Reader, scope: dict[str, Any]) -> None:
        self.reader, self.scope = reader, scope
        self.function = reader.frame.function.function
        self.parameters: list[Line] = []
        self.results: list[Line] = []
        self.variables: dict[Variable, None] = {}
        self.tensors: list[Storage] = []
        self.scalars: dict[str, Any] = {}

    def annotation(self, name: str) -> Any:
        annotation = self.function.__annotations__.get(name, inspect.Parameter.empty)
        try:
            for _ in range(2):  # A string in quotes is quoted again if annotations are postponed.
                if isinstance(annotation, str):
                    annotation = eval(annotation, self.function.__globals__, self.scope)
        except Exception as error:
            raise Refusal(f"this annotation cannot be evaluated: {error}") from None
        return unwrap(annotation)

    def read_parameters(self, node: ast.FunctionDef) -> None:
        reader, spec = self.reader, node.args
        for extra in filter(None, (spec.vararg, spec.kwarg)):
            with reader.at(extra):
                raise Refusal("an op names each parameter; for many tensors, write list[T[n]]")
        nodes = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
        annotations = {}
        for each in nodes:
            with reader.at(each):
                if each.arg in _RESERVED or not each.arg.isascii():
                    raise Refusal(
                        f"a parameter needs an ASCII name other than {', '.join(_RESERVED)}, "
                        "which every op takes as options; rename it"
                    )
                reader.name_for(each.arg, each.arg)
                annotations[each.arg] = self.annotation(each.arg)
        for each in nodes:
            with reader.at(each):
                self.declare_sizes(annotations[each.arg], annotations)
        with reader.at(node.returns or node):
            self.declare_counts(self.annotation("return"), annotations)
        defaults = inspect.signature(self.function, follow_wrapped=False).parameters
        for each in nodes:
            with reader.at(each):
                if spec.kwonlyargs[:1] == [each]:
                    self.parameters.append(Line("*", reader.place))
                name, default = f"%{each.arg}", defaults[each.arg].default
                text, value = self.read_type(name, annotations[each.arg])
                text += self.spell_default(annotations[each.arg], value, default)
                self.parameters.append(Line(f"{name}: {text}", reader.place))
                reader.frame.names[each.arg] = value

    def declare_sizes(self, annotation: Any, annotations: dict[str, Any]) -> None:
        """Gives each size in an annotation its name in the def. An `int` parameter and a size that
        have the same name are one value."""
        reader, is_tuple = self.reader, typing.get_origin(annotation) is tuple
        while isinstance(annotation, Form) and annotation.kind == "inout":
            annotation = unwrap(annotation.subject)
        is_list = isinstance(annotation, Form) and annotation.kind == "list"
        for size in _sizes_in(annotation):
            is_parameter = annotations.get(size.name) is int
            name = reader.name_for(size.name if is_parameter else ("size", size.name), size.name)
            pack = name if size.is_pack else None
            least = None if is_tuple or is_parameter else 0
            value = Scalar(
                name, INT, is_static=True, least=least, pack=pack, counts_pack=bool(pack)
            )
            known = reader.sizes.get(size.name)
            if known and size.is_pack != bool(getattr(known, "size", known).pack):  # type: ignore[union-attr]
                raise Refusal(f"'{size.name}' names both a pack and a single size")
            if not size.is_each:
                reader.sizes.setdefault(size.name, value)
            elif is_list:
                length = as_int(objects.lift(reader, annotation.subject[0]))
                reader.sizes.setdefault(size.name, Each(value, length))

    def declare_counts(self, result: Any, annotations: dict[str, Any]) -> None:
        """Marks each `int` parameter that is a dimension of a result as known to be at least 0."""
        for tensor in typing.get_args(result) or [result]:
            for dim in getattr(tensor, "dims", ()):
                if isinstance(dim, Size) and annotations.get(dim.name) is int:
                    self.reader.sizes[dim.name] = Scalar(
                        f"%{dim.name}", INT, is_static=True, least=0
                    )

    def use(self, dtype: Any) -> DType:
        """Checks a dtype of the signature, and declares its type variable if it has one."""
        if not isinstance(dtype, DType):
            raise Refusal(f"{dtype!r} is no dtype of opsmith.lang")
        if dtype.variable:
            others = [x for x in self.variables if x.name == dtype.variable.name]
            if others and others[0] is not dtype.variable:
                raise Refusal(f"two different type variables are called '{dtype.variable}'")
            self.variables[dtype.variable] = None
        return dtype

    def read_dim(self, dim: Any) -> tuple[str, Scalar]:
        value = objects.lift(self.reader, dim) if isinstance(dim, Size | int) else None
        if isinstance(value, Each):
            return f"each {elements.spell_dim(value.size)}", value.size
        if not isinstance(value, Scalar) or (value.constant or 0) < 0 or not value.is_static:
            raise Refusal(f"a dimension is a size from sizes(...) or a number, and not {dim!r}")
        return "broadcast " * getattr(dim, "broadcasts", False) + elements.spell_dim(value), value

    def read_tensor(self, name: str, tensor: Any, kind: str) -> tuple[str, Value]:
        length = None
        if isinstance(tensor, Form) and tensor.kind == "list":
            if not isinstance(tensor.subject, tuple) or len(tensor.subject) != 2:
                raise Refusal("write a list as list[T[n]], or with its length as List[count, T[n]]")
            length, tensor = self.read_dim(tensor.subject[0])[1], tensor.subject[1]
        if length and isinstance(tensor, Size) and tensor.is_each and kind == "input":
            return f"list<{length.text}, {self.read_dim(tensor)[0]}>", objects.lift(
                self.reader, tensor
            )
        if not isinstance(tensor, TensorType):
            raise Refusal(f"this needs a tensor such as T[n], and got {tensor!r}")
        dims = [self.read_dim(dim) for dim in tensor.dims]
        text = f"{self.use(tensor.dtype).spelling}[{', '.join(text for text, _ in dims)}]"
        text = f"list<{length.text}, {text}>" if length else text
        words = {"inout ": kind == "inout", "optional ": tensor.is_optional}
        words["broadcast "] = tensor.broadcasts
        text = "".join(word for word, holds in words.items() if holds) + text
        text += f" or {self.use(tensor.number).spelling}" if tensor.number else ""
        sizes = tuple(value for _, value in dims)
        storage = Storage(name, tensor.dtype, sizes, kind, 0, tensor.is_optional, length)
        self.tensors.append(storage)
        return text, Tensor(storage)

    def read_about_pack(self, name: str, form: Form) -> tuple[str, Value]:
        """Reads a parameter that refers to a pack, such as `Axis[outer]` or `Reversal[shape]`."""
        pack = self.read_dim(form.subject)[1].pack if isinstance(form.subject, Size) else None
        owners = [x.name for x in self.tensors if any(dim.pack == pack for dim in x.dims)]
        if not pack or form.kind in _VIEWS and not owners:
            raise Refusal("this must name a pack of an earlier tensor, as in Axis[outer]")
        if form.kind == "index":
            return f"index<{pack}>", Scalar(name, INT, is_static=True, is_per_dimension=True)
        value = Missing(f"'{name[1:]}' only says how the op sees its tensors, and has no value")
        return f"{form.kind}<{owners[0] if form.kind in _VIEWS else pack}>", value

    def read_type(self, name: str, annotation: Any) -> tuple[str, Value]:
        if annotation is int:
            return "index", self.reader.sizes.setdefault(
                name[1:], Scalar(name, INT, is_static=True)
            )
        if annotation is bool:
            self.scalars[name[1:]] = bool
            message = quote(f"'{name[1:]}' must be True or False")
            self.reader.clauses.append(
                Line(f"require 0 <= {name} <= 1, {message}", self.reader.place)
            )
            return "index", Scalar(
                f"{name} > 0", BOOL, Level.COMPARE, is_static=True, indicator=name
            )
        if annotation is float or annotation is complex or isinstance(annotation, DType):
            dtype = (
                FLOAT if annotation is float else COMPLEX if annotation is complex else annotation
            )
            self.scalars[name[1:]] = annotation
            return self.use(dtype).spelling, Scalar(name, dtype)
        if typing.get_origin(annotation) is tuple and typing.get_args(annotation):
            items = tuple(
                Scalar(self.reader.fresh(f"{name[1:]}_{number}"), INT, is_static=True)
                if item is int
                else self.read_dim(item)[1]
                for number, item in enumerate(typing.get_args(annotation))
            )
            return f"index[{', '.join(item.text for item in items)}]", items
        if isinstance(annotation, Form) and annotation.kind == "inout":
            return self.read_tensor(name, unwrap(annotation.subject), "inout")
        if isinstance(annotation, TensorType) or getattr(annotation, "kind", None) == "list":
            return self.read_tensor(name, annotation, "input")
        if isinstance(annotation, Form):
            return self.read_about_pack(name, annotation)
        if annotation is inspect.Parameter.empty:
            raise Refusal(f"'{name[1:]}' needs an annotation: {_EXPECTED}")
        raise Refusal(f"the annotation must be {_EXPECTED}, and not {annotation!r}")

    def spell_default(self, annotation: Any, value: Value, default: Any) -> str:
        is_optional = isinstance(value, Tensor) and value.storage.is_optional
        if default is inspect.Parameter.empty or default is None and is_optional:
            return ""
        if default is None and getattr(annotation, "kind", None) in ("axes", "reversal"):
            return " = all"
        if isinstance(value, Tensor) or default is None:
            raise Refusal("only a tensor can default to None, and its type must be T[...] | None")
        if isinstance(default, np.generic):
            default = default.item()
        given = objects.lift(self.reader, default, "the default")
        if isinstance(value, tuple) and isinstance(given, tuple):
            return f" = [{', '.join(as_int(item).text for item in given)}]"
        if not isinstance(given, Scalar) or given.type is COMPLEX:
            raise Refusal("a default must be a real number")
        if given.type is FLOAT and not (isinstance(value, Scalar) and not value.is_static):
            raise Refusal("the default of this parameter must be an integer")
        return f" = {(convert(given, INT) if given.type is BOOL else given).text}"

    def spell_variables(self) -> str:
        for variable, place in self.reader.variables.items():
            if variable not in self.variables:
                raise place.error(f"'{variable}' is the dtype of none of this op's tensors")
        texts = []
        for variable in self.variables:
            default = variable.default
            is_wide = isinstance(default, Form)
            text = f"wide<{default.subject}>" if is_wide else default and default.spelling
            texts.append(f"{variable}: {variable.title}" + (f" = {text}" if text else ""))
        return f"<{', '.join(texts)}>" if texts else ""
