"""Reads one Python function into the text of one def."""

import ast
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from opsmith._errors import CompileError
from opsmith._native import Op
from opsmith._python import exits
from opsmith._python.errors import Place, Refusal
from opsmith._python.frames import Frame, Function, count_assignments, own_nodes
from opsmith._python.options import Options, spell_options
from opsmith._python.reader import Reader
from opsmith._python.results import read_results
from opsmith._python.signature import Signature
from opsmith._python.text import WIDTH, Line, quote, render
from opsmith._python.values import Static, Value

# Lines of the dialect, each with the Python that it stands for.
Text = list[tuple[str, Place]]


@dataclass(frozen=True)
class Translation:
    head: Text  # from the type variables on, since the op's name may yet change
    body: Text
    function: Function
    helpers: dict[Any, Function]
    attributes: dict[Any, dict[str, Any]]  # of modules
    callees: list[Op]
    sizes: dict[str, str]  # for the name of each `Size`, its name in the def
    scalars: dict[str, Callable[[Any], Any]]  # what converts each scalar parameter's argument
    debugging: CompileError | None
    options: Options

    def spell(self, name: str, is_private: bool) -> Text:
        (first, place), *rest = self.head
        return [(f"opsmith.def {'private ' * is_private}@{name}{first}", place), *rest, *self.body]


def translate(function: FunctionType, options: Options) -> Translation:
    own = Function(function)
    node = own.node
    reader = Reader(Frame(own, Counter()), options.is_reference)
    try:
        with reader.at(node):
            if not isinstance(node, ast.FunctionDef) or not node.name.isascii():
                raise Refusal("an op must be a 'def' with an ASCII name")
            signature = Signature(reader, options.scope)
            signature.read_parameters(node)
            _read_body(reader, signature, node)
            reader.clauses += (
                Line(x, reader.place) for x in spell_options(reader, signature, options)
            )
    except RecursionError:
        raise reader.place.error("the op is nested too deeply; give its parts names") from None
    body = [*render(reader.lines, 2), ("}", reader.place)]
    sizes = {name: getattr(x, "size", x).text[1:] for name, x in reader.sizes.items()}  # type: ignore[union-attr]
    head = _spell_head(reader, signature, node)
    callees = list(reader.callees.values())
    return Translation(
        head,
        body,
        own,
        reader.functions,
        reader.attributes,
        callees,
        sizes,
        signature.scalars,
        reader.debugging,
        options,
    )


def _take_conditions(reader: Reader, body: list[ast.stmt]) -> None:
    """Removes each leading `if ...: return NotImplemented`, and makes it a `when` clause."""
    while True:
        match body:
            case [ast.Expr(ast.Constant()), *_]:
                pass
            case [ast.If(test, [ast.Return(ast.Name("NotImplemented"))], []), *_]:
                with reader.at(test):
                    if not (condition := reader.test(test)).is_static:
                        raise Refusal("only a condition on sizes can choose an overload")
                    reader.clauses.append(Line(f"when not ({condition.text})", reader.place))
            case _:
                return
        del body[0]


def _read_body(reader: Reader, signature: Signature, node: ast.FunctionDef) -> None:
    body = list(node.body)
    _take_conditions(reader, body)
    last = body.pop() if body and isinstance(body[-1], ast.Return) else None
    for early in (x for x in own_nodes(body) if isinstance(x, ast.Return)):
        with reader.at(early):
            raise Refusal(
                "an op's 'return' must be its last statement; use 'break' or 'if' to skip the "
                "rest, or move this into a helper, which may return anywhere"
            )
    value = last.value if isinstance(last, ast.Return) else None
    # A result has the name of the variable that is returned, whatever else that held before.
    items: list[ast.expr | None] = [value]
    if isinstance(value, ast.Tuple):
        items = [*value.elts]
    names = [
        reader.fresh(x.id) if isinstance(x, ast.Name) and x.id.isascii() else None for x in items
    ]
    body = exits.without_jumps(body)
    reader.frame.assignments += count_assignments(body) + Counter(reader.frame.names.keys())
    reader.path = replace(reader.path, failure=reader.fresh("failure"))
    declaration = reader.emit("")
    reader.run(body)
    with reader.at(last or node):
        returned: Value = Static(None)
        if value:
            reader.whole_value, reader.stem = value, "out"
            returned = reader.evaluate(value)
        signature.results = read_results(signature, returned, names)
        is_writable = any(each.kind == "inout" for each in signature.tensors)
        if not signature.results and not is_writable and not reader.failures:
            raise Refusal("an op must return a tensor, or write to an InOut parameter")
    for line in reader.lines:
        if line.text.endswith(" = list"):
            raise line.place.error("a list of new tensors can only be a result; return it")
    if reader.failures:
        declaration.text = f"{reader.path.failure} = i32(0)"
    for number, (message, place) in enumerate(reader.failures.items(), 1):
        text = f"check {reader.path.failure} != {number}, value {quote(message)}"
        reader.lines.append(Line(text, place))


def _spell_head(reader: Reader, signature: Signature, node: ast.FunctionDef) -> Text:
    place, start = reader.place, signature.spell_variables() + "("
    parameters, results = (
        ", ".join(x.text for x in part) for part in (signature.parameters, signature.results)
    )
    arrow = f"-> ({results})" if results else ""
    lines = [(f"{start}{parameters}) {arrow}".rstrip(), place)]
    if len(f"opsmith.def @{node.name}{lines[0][0]} {{") > WIDTH:
        lines = [(start, place), *((f"    {x.text},", x.place) for x in signature.parameters)]
        lines[-1] = (lines[-1][0].removesuffix(",") + ")", lines[-1][1])
        lines += [(f"    {arrow}", place)] if arrow else []
    doc = inspect.cleandoc(ast.get_docstring(node) or "").splitlines()
    lines += [(f"    {'    ' if n else 'doc '}{quote(text)}", place) for n, text in enumerate(doc)]
    lines += [(f"    {clause.text}", clause.place) for clause in reader.clauses]
    lines[-1] = (lines[-1][0] + " {", lines[-1][1])
    return lines
