"""Turns what an op returns into the results of its def, and compares it with the annotation."""

import inspect
import typing
from typing import Any

from opsmith._python import elements
from opsmith._python.dtypes import BOOL, COMPLEX, FLOAT, INT, DType, strong
from opsmith._python.errors import Refusal
from opsmith._python.reader import Reader
from opsmith._python.shapes import TensorType
from opsmith._python.signature import Signature, unwrap
from opsmith._python.text import Line, quote, rename
from opsmith._python.values import Each, Scalar, Static, Storage, Tensor, Value, describe


def read_results(signature: Signature, returned: Value, names: list[str | None]) -> list[Line]:
    """Declares each result. `names` has the name of each variable that the op returns, or None."""
    values = list(returned) if isinstance(returned, tuple) else [returned]
    values = [] if returned == Static(None) else values
    if isinstance(returned, tuple) and len(values) < 2:
        raise Refusal("return one tensor by itself, or a tuple of several")
    annotation = signature.annotation("return")
    expected: list[Any] = [annotation] * len(values)
    if annotation is not inspect.Parameter.empty:
        is_tuple = typing.get_origin(annotation) is tuple
        expected = list(typing.get_args(annotation)) if is_tuple else [annotation]
        expected = [] if annotation is None else expected
        if len(expected) != len(values):
            raise Refusal(f"the annotation has {len(expected)} result(s), and this {len(values)}")
    results = []
    for number, (value, wanted) in enumerate(zip(values, expected, strict=True)):
        signature.reader.stem = "out"
        name = names[number] if len(names) == len(values) else None
        tensor = _as_result(signature.reader, value, wanted)
        results.append(_take_result(signature, tensor, name))
        if wanted is not inspect.Parameter.empty:
            _check_result(signature, tensor.storage, unwrap(wanted))
    return results


def _as_result(reader: Reader, value: Value, wanted: Any) -> Tensor:
    """A number is returned as a tensor with no dimensions."""
    if isinstance(value, Scalar):
        dtype = getattr(wanted, "dtype", None) if isinstance(wanted, TensorType) else wanted
        dtype = {float: strong(FLOAT), complex: strong(COMPLEX)}.get(wanted, dtype)
        if not isinstance(dtype, DType) or not value.type.is_weak:
            dtype = strong(value.type)
        return elements.allocate(reader, dtype, (), value)
    if not isinstance(value, Tensor) or value.storage.kind in ("list", "table"):
        raise Refusal(f"an op returns tensors or numbers, and not {describe(value)}")
    return value


def _take_result(signature: Signature, tensor: Tensor, name: str | None) -> Line:
    """Makes a temp a result: removes its declaration from the body, and returns the result's."""
    storage, line = tensor.storage, tensor.storage.declaration
    if tensor.prefix or not line or not line.text:
        raise Refusal("an op returns each new tensor once, and whole; return a .copy() of this")
    if line not in signature.reader.lines or not all(dim.is_static for dim in storage.dims):
        raise Refusal(
            "a result must be made outside any 'if' or loop, with sizes that follow from the "
            "shapes and the int parameters"
        )
    line.text = ""
    elements.note_use(storage, writes=False)
    if name:
        rename(signature.reader.lines, storage.name, name)
    each = {x.size.text for x in signature.reader.sizes.values() if isinstance(x, Each)}
    dims = ("each " * (dim.text in each) + elements.spell_dim(dim) for dim in storage.dims)
    text = f"{signature.use(storage.type).spelling}[{', '.join(dims)}]"
    text = f"list<{storage.length.text}, {text}>" if storage.length else text
    return Line(f"{name or storage.name}: {text}", line.place)


def _check_result(signature: Signature, storage: Storage, wanted: Any) -> None:
    python = {int: INT, float: FLOAT, bool: BOOL, complex: COMPLEX}
    if storage.length and getattr(wanted, "kind", None) == "list":
        wanted = wanted.subject[1]
    if isinstance(wanted, type) and wanted in python:
        wanted = strong(python[wanted])
    wanted = wanted[()] if isinstance(wanted, DType) else wanted
    if not isinstance(wanted, TensorType):
        raise Refusal(f"the return annotation must be a tensor such as T[n], and not {wanted!r}")
    dims = [signature.read_dim(dim)[1] for dim in wanted.dims]
    if wanted.dtype is not storage.type or [x.pack for x in dims] != [x.pack for x in storage.dims]:
        own = ", ".join(dim.text.replace("%", "") for dim in storage.dims) or "()"
        raise Refusal(f"this is {storage.type}[{own}], and the annotation says {wanted!r}")
    for dim, own_dim in zip(dims, storage.dims, strict=True):
        if dim.text != own_dim.text:
            message = quote(f"the result does not have the shape of its annotation, {wanted!r}")
            signature.reader.clauses.append(
                Line(f"require {dim.text} == {own_dim.text}, {message}", signature.reader.place)
            )
