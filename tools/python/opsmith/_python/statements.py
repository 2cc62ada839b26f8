"""Runs Python's statements, once `exits.py` has rewritten their jumps."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from opsmith._python import control, elements, exits, expressions, sequences, targets, variables
from opsmith._python.arithmetic import negate
from opsmith._python.errors import Refusal
from opsmith._python.frames import SYMBOLS, count_assignments
from opsmith._python.text import Line, quote
from opsmith._python.values import Closure, Scalar, Static, Value, as_scalar, constant

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

_ADVICE: dict[type, str] = {
    ast.Global: "an op cannot change a global; return the value, or write to an InOut tensor",
    ast.Nonlocal: "a function cannot change a name outside it; return the value",
    ast.Import: "import at the top of the file, before the op",
    ast.ImportFrom: "import at the top of the file, before the op",
    ast.Try: "'try' is not supported; test the condition with 'if'",
    ast.Match: "'match' is not supported; write 'if' and 'elif'",
    ast.With: "'with' is not supported; put it around the call of the op",
    ast.ClassDef: "an op has no classes; keep several numbers in a tuple",
    ast.Delete: "'del' is not supported; leave it out",
}


def run(reader: Reader, node: ast.stmt) -> None:
    match node:
        case ast.Assign(nodes, value):
            _assign(reader, nodes, value)
        case ast.AnnAssign(target, _, value) if value:
            _assign(reader, [target], value)
        case ast.AugAssign():
            _update(reader, node)
        case ast.Expr(ast.Call() as call):
            reader.whole_value, reader.stem = call, "value"
            reader.evaluate(call)
        case ast.If(test, [ast.Raise(error)], []):
            _require(
                reader, negate(reader.test(test)), _message_in(error), f"not {ast.unparse(test)}"
            )
        case ast.If():
            _branch(reader, node)
        case ast.For():
            _loop(reader, node)
        case ast.While():
            _repeat(reader, node)
        case ast.Assert(test, message):
            _require(reader, reader.test(test), message, ast.unparse(test))
        case ast.Raise(error):
            _require(reader, constant(False), _message_in(error), ast.unparse(node))
            reader.frame.has_raised = True
        case ast.FunctionDef(name) if not node.decorator_list:
            variables.assign(reader, [(name, Closure(node, reader.frame))])
        case ast.Expr(ast.Constant()) | ast.Pass() | ast.AnnAssign():
            pass
        case ast.Expr(value):
            reader.evaluate(value)
            raise Refusal("this value is not used; assign it to a name or to an element")
        case _:
            raise Refusal(_ADVICE.get(type(node), "an op cannot have this kind of statement"))


def _assign(reader: Reader, nodes: list[ast.expr], value: ast.expr) -> None:
    target, result = nodes[0], None
    reader.whole_value, reader.stem = value, targets.stem_of(target, "value")
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        # Each new tensor is named for its own target.
        items = []
        for number, item in enumerate(value.elts):
            reader.stem = targets.stem_of(target.elts[min(number, len(target.elts) - 1)], "value")
            items.append(reader.evaluate(item))
        result = tuple(items)
    targets.assign(reader, nodes, reader.evaluate(value) if result is None else result)


def _update(reader: Reader, node: ast.AugAssign) -> None:
    symbol, target = SYMBOLS[type(node.op)], node.target
    reader.stem = "term"
    if isinstance(target, ast.Subscript) and symbol != "@":
        with reader.at(target):
            elements.update(reader, targets.find_element(reader, target), symbol, node.value)
        return
    if not isinstance(target, ast.Name):
        raise Refusal("only a name or an element can be updated")
    old = reader.evaluate(ast.copy_location(ast.Name(target.id), target))
    new = expressions.operate(reader, symbol, old, reader.evaluate(node.value))
    variables.assign(reader, [(target.id, new)])


def _assignment_in(block: list[ast.stmt]) -> tuple[str, ast.expr] | None:
    match block:
        case [ast.Assign([ast.Name(name)], value)]:
            return name, value
    return None


def _branch(reader: Reader, node: ast.If) -> None:
    condition = reader.test(node.test)
    then, otherwise = _assignment_in(node.body), _assignment_in(node.orelse)
    if then and not node.orelse and isinstance(reader.frame.names.get(then[0]), Scalar):
        otherwise = then[0], ast.copy_location(ast.Name(then[0]), node)
    # `if causal: end = a` with `else: end = b` is read as `end = a if causal else b`. That is index
    # arithmetic for a `bool` parameter, so a list's range can end there.
    if condition.indicator and then and otherwise and then[0] == otherwise[0]:
        choice = ast.copy_location(ast.IfExp(node.test, then[1], otherwise[1]), node)
        _assign(reader, [ast.Name(then[0])], choice)
    else:
        control.branch(
            reader, condition, lambda: reader.run(node.body), lambda: reader.run(node.orelse)
        )


def _loop(reader: Reader, node: ast.For) -> None:
    items, flag = sequences.iterate(reader, reader.evaluate(node.iter)), exits.flag_of(node)
    frame, own = reader.frame, count_assignments([node.target])
    assigned = count_assignments(node.body) + own

    def step(item: Value) -> None:
        targets.bind_item(reader, node.target, item)
        reader.run(node.body)

    if isinstance(items, tuple):
        frame.assignments.update(assigned)
        for item in tuple(targets.kept(reader, item) for item in items):
            goes_on = as_scalar(frame.names[flag]) if flag else constant(True)
            control.branch(reader, goes_on, lambda: step(item), tuple)  # noqa: B023
    elif flag:
        control.loop_until(reader, items, flag, assigned, step)
    else:
        control.loop(reader, items, targets.stem_of(node.target), assigned, step)


def _repeat(reader: Reader, node: ast.While) -> None:
    test, flag = node.test, exits.flag_of(node)
    if flag:
        test = ast.BoolOp(ast.And(), [ast.Name(flag), test])
        ast.fix_missing_locations(ast.copy_location(test, node.test))
    assigned = count_assignments(node.body)
    control.repeat(reader, assigned, lambda: reader.test(test), lambda: reader.run(node.body))


# Assertions


def _message_in(error: ast.expr | None) -> ast.expr | None:
    return error.args[0] if isinstance(error, ast.Call) and error.args else None


def _spell_message(reader: Reader, message: ast.expr, shows_sizes: bool) -> str:
    """A `require` can show a size as `{n}`. Any other field stays as it is written."""
    parts = []
    for part in message.values if isinstance(message, ast.JoinedStr) else [message]:
        node = part.value if isinstance(part, ast.FormattedValue) else part
        value = reader.capture(lambda: reader.evaluate(node))[0]  # noqa: B023
        if isinstance(value, Scalar) and value.is_static and value.is_name and shows_sizes:
            parts.append(f"{{{value.text[1:]}}}")
            continue
        known = value.object if isinstance(value, Static) else getattr(value, "constant", None)
        text = f"{{{ast.unparse(node)}}}" if known is None else str(known)
        parts.append(text.replace("{", "{{").replace("}", "}}") if shows_sizes else text)
    return "".join(parts)


def _require(reader: Reader, condition: Scalar, message: ast.expr | None, claim: str) -> None:
    """A condition on sizes refuses the call before it starts. Any other fails it at its end."""
    if condition.constant is True:
        return
    is_clause = condition.is_static and reader.path.is_outermost
    if condition.is_per_dimension and not is_clause:
        raise Refusal(
            "a condition on each dimension can only be asserted, outside any 'if' or loop"
        )
    message = message or ast.copy_location(
        ast.Constant(f"this must hold: {claim}"), reader.place.node
    )
    text = _spell_message(reader, message, shows_sizes=is_clause)
    if is_clause:
        word = "require each" if condition.is_per_dimension else "require"
        reader.clauses.append(Line(f"{word} {condition.text}, {quote(text)}", reader.place))
        reader.path = replace(reader.path, facts=reader.path.facts + condition.facts_if)
    else:
        reader.fail_if(negate(condition), text)
