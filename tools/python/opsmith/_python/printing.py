"""`print` and `breakpoint`, which work under `interpret`. Reference code can `print` too."""

from __future__ import annotations

import ast
import contextlib
from typing import TYPE_CHECKING

from opsmith._errors import CompileError
from opsmith._python.errors import Refusal
from opsmith._python.text import quote
from opsmith._python.values import Scalar, Static, Value

if TYPE_CHECKING:
    from opsmith._python.reader import Reader


def evaluate(reader: Reader, node: ast.Call, function: object) -> Value:
    if function is print and reader.is_reference:
        if node.keywords:
            raise Refusal("in a compiled op, 'print' takes no keywords")
        items = [item for argument in node.args for item in ('" "', *_spell(reader, argument))]
        reader.emit("print(" + ", ".join([*items[1:], 'sep=""']) + ")")
        return Static(None)
    advice = ", or in an op with @opsmith.op(reference=True)" if function is print else ""
    reader.debugging = reader.debugging or reader.place.error(
        f"'{ast.unparse(node.func)}' works only under .interpret(...){advice}; "
        "remove it to call the op"
    )
    # `interpret` must know the sizes and the globals that only this call names.
    for name in (x for x in ast.walk(node) if isinstance(x, ast.Name)):
        with contextlib.suppress(CompileError):
            reader.evaluate(name)
    return Static(None)


def _spell(reader: Reader, node: ast.expr) -> list[str]:
    match node:
        case ast.Constant(str(text)):
            return [quote(text)]
        case ast.JoinedStr(parts):
            return [item for part in parts for item in _spell(reader, part)]
        case ast.FormattedValue(inner, _, None):
            return _spell(reader, inner)
        case ast.FormattedValue():
            raise Refusal("in a compiled op, 'print' takes no format; remove the ':' and its rest")
    value = reader.evaluate(node)
    if not isinstance(value, Scalar):
        raise Refusal("in a compiled op, 'print' takes texts and numbers; print each element")
    return [reader.pinned(value).text]
