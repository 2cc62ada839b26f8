"""Reads calls. A call of a plain Python function, a *helper*, is inlined."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from types import FunctionType
from typing import TYPE_CHECKING, Any

from opsmith._native import Op
from opsmith._python import builtin, exits, objects, op_calls, printing, targets, variables
from opsmith._python.errors import Refusal
from opsmith._python.frames import Definition, Frame, Function, count_assignments
from opsmith._python.values import (
    Closure,
    Missing,
    Scalar,
    Static,
    Unset,
    Value,
    constant,
    describe,
)

if TYPE_CHECKING:
    from opsmith._python.reader import Reader

MOST_NESTED_CALLS = 16
_DEBUGGING = (print, breakpoint)


def evaluate(reader: Reader, node: ast.Call) -> Value:
    is_whole, stem = reader.whole_value is node, reader.stem
    callee = reader.evaluate(node.func)
    thing = callee.object if isinstance(callee, Static) else None
    if any(thing is each for each in _DEBUGGING):
        return printing.evaluate(reader, node, thing)
    _check_callable(callee)
    arguments: list[Value] = []
    for each in node.args:
        value = reader.evaluate(each.value if isinstance(each, ast.Starred) else each)
        if isinstance(each, ast.Starred) and not isinstance(value, tuple):
            raise Refusal("'*' can only unpack a tuple")
        arguments += (
            value if isinstance(value, tuple) and isinstance(each, ast.Starred) else [value]
        )
    if any(each.arg is None for each in node.keywords):
        raise Refusal("'**' cannot unpack here; name each argument")
    keywords = {str(each.arg): reader.evaluate(each.value) for each in node.keywords}
    reader.stem = stem
    # The rest of the expression is evaluated after the call, and must not see what that writes.
    is_guarded = not is_whole and not builtin.find(thing)
    with reader.along(
        first_writable=len(reader.names) + 1 if is_guarded else reader.path.first_writable
    ):
        return apply(reader, callee, arguments, keywords)


def _check_callable(callee: Value) -> None:
    thing = callee.object if isinstance(callee, Static) else None
    is_closure = isinstance(callee, Closure) and not isinstance(callee.node, ast.GeneratorExp)
    if not (is_closure or isinstance(thing, Op | FunctionType) or builtin.find(thing)):
        raise Refusal(builtin.explain_unknown(callee))


def apply(
    reader: Reader, callee: Value, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    _check_callable(callee)
    thing = callee.object if isinstance(callee, Static) else None
    if handler := builtin.find(thing):
        _bind(builtin.signature_of(handler), [reader, *arguments], keywords, describe(callee))
        return handler(reader, *arguments, **keywords)
    if isinstance(thing, Op):
        return op_calls.call(reader, thing, arguments, keywords)
    if isinstance(callee, Closure):
        return _call_closure(reader, callee, arguments, keywords)
    return _call_helper(reader, thing, arguments, keywords)


def _bind(
    signature: inspect.Signature, arguments: list[Any], keywords: dict[str, Value], title: str
) -> dict[str, Any]:
    try:
        return signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Refusal(f"in this call of {title}: {error}") from None


def _call_helper(
    reader: Reader, helper: Any, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    if helper.__module__ and helper.__module__.partition(".")[0] in ("numpy", "torch", "scipy"):
        raise Refusal(builtin.explain_unknown(Static(helper)))
    if helper not in reader.functions:
        reader.functions[helper] = Function(helper)
    function, signature = reader.functions[helper], inspect.signature(helper, follow_wrapped=False)
    given = _bind(signature, arguments, keywords, repr(helper.__name__))
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            raise Refusal(f"'{helper.__name__}' takes '**{name}', which is not supported")
        if name not in given:
            default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
            given[name] = objects.lift(reader, default, f"the default of '{name}'")
    return _inline(reader, function, function.node, given, None)


def _call_closure(
    reader: Reader, closure: Closure, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    node = closure.node
    assert not isinstance(node, ast.GeneratorExp)
    spec = node.args
    if spec.defaults or spec.vararg or spec.kwarg or spec.kwonlyargs or spec.posonlyargs:
        raise Refusal("a function inside an op takes plain parameters; define this one outside")
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(each.arg, kind) for each in spec.args])
    given = _bind(signature, arguments, keywords, repr(getattr(node, "name", "lambda")))
    return _inline(reader, closure.frame.function, node, given, closure.frame)


def _only_formula(node: Definition) -> ast.expr | None:
    """What the function returns, if that is all that it does."""
    match node.body:
        case ast.expr() as value:
            return value
        case [ast.Return(value)] | [ast.Expr(ast.Constant()), ast.Return(value)]:
            return value
    return None


def _inline(
    reader: Reader,
    function: Function,
    node: Definition,
    given: dict[str, Value],
    parent: Frame | None,
) -> Value:
    depth, place = 0, reader.place.caller
    while place:
        depth, place = depth + 1, place.caller
    if depth >= MOST_NESTED_CALLS:
        raise Refusal(f"calls nest over {MOST_NESTED_CALLS} deep; write recursion as a loop")
    frame = Frame(function, Counter(given.keys()), reader.place, parent)
    # A closure that the helper returns may be called after the caller's variables have changed, so
    # the arguments get names of their own.
    if any(isinstance(x, ast.Lambda | ast.FunctionDef) and x is not node for x in ast.walk(node)):
        given = {name: targets.kept(reader, value) for name, value in given.items()}
    formula = _only_formula(node)
    uses = Counter(x.id for x in ast.walk(formula) if isinstance(x, ast.Name)) if formula else None
    with reader.inside(frame):
        if formula and uses is not None:
            is_simple = not any(
                isinstance(x, ast.comprehension | ast.Lambda) for x in ast.walk(formula)
            )
            for name, value in given.items():
                is_once = is_simple and uses[name] == 1 and not getattr(value, "loads_an_index", 0)
                frame.names[name] = (
                    value
                    if is_once or not isinstance(value, Scalar)
                    else reader.shared(value, name)
                )
            reader.whole_value = formula
            return reader.evaluate(formula)
        assert isinstance(node, ast.FunctionDef)
        return _run_body(reader, node, given)


def _run_body(reader: Reader, node: ast.FunctionDef, given: dict[str, Value]) -> Value:
    frame = reader.frame
    *first, last = node.body
    # A function that returns only at its end needs no name for its result.
    value = last.value if isinstance(last, ast.Return) and not exits.has_return(first) else None
    end = ast.copy_location(ast.Return(None), node)
    body = exits.without_jumps(first if value else [*node.body, end])
    frame.assignments += count_assignments(body)
    kept = {name: value for name, value in given.items() if _keeps_its_text(value)}
    frame.names |= {exits.RESULT: Unset(), exits.RETURNED: constant(False), **kept}
    variables.assign(reader, [pair for pair in given.items() if pair[0] not in kept])
    reader.run(body)
    reader.whole_value = value
    result = reader.evaluate(value) if value else frame.names[exits.RESULT]
    if isinstance(result, Missing):
        raise Refusal(f"in '{node.name}', {result.reason}; return one kind of value on every path")
    return constant(0) if isinstance(result, Unset) else result


def _keeps_its_text(value: Value) -> bool:
    """Whether an argument needs no copy. A name does not: the caller cannot assign to it while the
    helper runs."""
    return isinstance(value, Scalar) and value.is_name
