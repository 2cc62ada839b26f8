"""A Python function's syntax tree, and the names that it sees."""

import ast
import builtins
import dis
import functools
import inspect
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from opsmith._errors import CompileError
from opsmith._python.errors import File, Place, Refusal
from opsmith._python.values import Missing, Value

Definition = ast.FunctionDef | ast.Lambda
# fmt: off
SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<",
    ast.RShift: ">>", ast.MatMult: "@", ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}
# fmt: on
_STARTED = time.time() - 1
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.GeneratorExp, ast.ListComp)


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and their descendants, without entering nested functions and comprehensions."""
    left = list(nodes)
    while left:
        yield (node := left.pop())
        if not isinstance(node, _SCOPES):
            left.extend(ast.iter_child_nodes(node))


def count_assignments(nodes: Iterable[ast.AST]) -> Counter[str]:
    return Counter(
        node.name if isinstance(node, ast.FunctionDef) else node.id
        for node in own_nodes(nodes)
        if isinstance(node, ast.FunctionDef)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )


@functools.lru_cache(4)
def _lambdas_in(text: str) -> list[ast.Lambda]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda)]


def _was_edited(path: str) -> bool:
    return os.path.exists(path) and os.path.getmtime(path) > _STARTED


def _agrees(code: CodeType, tree: Definition) -> bool:
    """Whether the source still matches the bytecode, in a file that was edited after its import.

    It compares the operators, names and numbers at each position.
    """
    if any(name.startswith("@py") for name in code.co_names):
        return True  # pytest has rewritten its assertions.
    nodes: dict[Any, list[Any]] = {}
    for node in (x for x in ast.walk(tree) if isinstance(x, ast.expr | ast.stmt)):
        span = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
        nodes.setdefault(span, []).append(node)
    for step in dis.get_instructions(code):
        there = nodes.get(step.positions, [])
        if isinstance(step.argval, CodeType) and not _agrees(step.argval, tree):
            return False
        if (
            step.opname == "BINARY_OP"
            and step.argrepr != "[]"
            and step.positions
            and step.positions.col_offset is not None
        ):
            symbols = [SYMBOLS.get(type(getattr(x, "op", None))) for x in there]
            if step.argrepr.removesuffix("=") not in symbols:
                return False
        # The parts of an f-string may all have one position.
        written = [x.value for x in there if isinstance(x, ast.Constant)]
        if step.opname in ("LOAD_GLOBAL", "LOAD_FAST"):
            written = [x.id for x in there if isinstance(x, ast.Name)]
        elif step.opname != "LOAD_CONST" or step.argval is None:
            continue
        if type(step.argval) in map(type, written) and step.argval not in written:
            return False
    return True


def _parse(function: FunctionType) -> tuple[File, Definition]:
    code = function.__code__
    lines, first = inspect.findsource(code)
    candidates: list[ast.AST]
    if code.co_name == "<lambda>":
        candidates = [x for x in _lambdas_in("".join(lines)) if x.lineno == code.co_firstlineno]
    else:
        # Blank lines keep the numbers of the others, and an `if` lets the block keep its indent.
        text = "".join(inspect.getblock(lines[first:]))
        is_indented = text[0].isspace()
        node = ast.parse("\n" * (first - is_indented) + "if 1:\n" * is_indented + text).body[0]
        candidates = [node.body[0] if isinstance(node, ast.If) else node]
    names = list(code.co_varnames[: code.co_argcount])
    found = [
        node
        for node in candidates
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [each.arg for each in (*node.args.posonlyargs, *node.args.args)] == names
    ]
    if len(found) != 1 or _was_edited(code.co_filename) and not _agrees(code, found[0]):
        raise OSError
    return File(code.co_filename, lines), found[0]


def _line_of(function: FunctionType) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


class Function:
    """A function, and the values that the names outside it had when it was read."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.frozen: dict[str, Any] = {}
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise CompileError(
                f"{_line_of(function)}: error: an op cannot be or call an 'async def'"
            )
        try:
            self.file, self.node = _parse(function)
        except (OSError, SyntaxError, IndexError):
            raise CompileError(
                f"{_line_of(function)}: error: Python has no source for "
                f"'{function.__name__}'. Define it with a plain 'def', in a notebook or in a file "
                "that has not changed since it was imported"
            ) from None

    def look_up(self, name: str) -> Any:
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        try:
            if name in cells:
                self.frozen[name] = cells[name].cell_contents
            elif name in function.__globals__:
                self.frozen[name] = function.__globals__[name]
            else:
                return getattr(builtins, name)
        except (AttributeError, ValueError):
            raise Refusal(
                f"'{name}' is not defined. What an op uses must exist before the op does"
            ) from None
        return self.frozen[name]


class Frame:
    """The local names of one call, or of one comprehension."""

    def __init__(
        self,
        function: Function,
        assignments: Counter[str],
        caller: Place | None = None,
        parent: "Frame | None" = None,
    ) -> None:
        self.function, self.assignments = function, assignments
        self.caller, self.parent = caller, parent
        self.names: dict[str, Value] = {}
        self.has_raised = False  # whether the current branch has reached a `raise`

    def nested(self, assignments: Counter[str] | None = None) -> "Frame":
        return Frame(self.function, assignments or Counter(), self.caller, self)

    def find(self, name: str) -> "Value | None":
        """Returns None for a name that is not local to this frame, or to one around it."""
        if name in self.names:
            return self.names[name]
        if name in self.assignments:
            return Missing(f"'{name}' has no value yet; assign to it before this line")
        return self.parent.find(name) if self.parent else None
