"""Rewrites `continue`, `break` and `return` as conditions, since the dialect has no jumps.

    for i in range(n):              go = True
        if x[i] < 0:                for i in range(n), while go:
            break           =>          if x[i] < 0:
        total += x[i]                       go = False
                                        else:
                                            total += x[i]

What follows an `if` that may jump moves into its branches. The new names have a space in them, so
they cannot be the user's.
"""

import ast
import copy
from typing import Any, TypeVar

from opsmith._python.errors import Refusal
from opsmith._python.frames import own_nodes

RESULT, RETURNED = "result ", "returned "
# Statements are copied where both branches of an `if` go on, which can double them at each `if`.
MOST_STATEMENTS = 5000

Node = TypeVar("Node", bound=ast.AST)
Loop = ast.For | ast.While


def _at(node: Node, model: ast.AST) -> Node:
    return ast.fix_missing_locations(ast.copy_location(node, model))


def _assign(name: str, value: Any, model: ast.AST) -> ast.stmt:
    value = value if isinstance(value, ast.expr) else ast.Constant(value)
    return _at(ast.Assign([ast.Name(name, ast.Store())], value), model)


def _branch(name: str, body: list[ast.stmt], otherwise: list[ast.stmt], model: ast.AST) -> ast.stmt:
    return _at(ast.If(ast.Name(name, ast.Load()), body, otherwise), model)


def has_return(statements: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return) for node in own_nodes(statements))


def _jumps(statements: list[ast.stmt], kinds: tuple[type, ...]) -> bool:
    """Whether a statement of those kinds is among them, and not in a loop of its own."""
    for statement in statements:
        if isinstance(statement, kinds):
            return True
        inner = statement.body if isinstance(statement, ast.If) else []
        if isinstance(statement, ast.If | Loop) and _jumps(inner + statement.orelse, kinds):
            return True
    return False


def flag_of(loop: Loop) -> str | None:
    """The name that stays true until the loop is left by a jump, if it has any."""
    return getattr(loop, "flag", None)


class _Rewriter:
    def __init__(self) -> None:
        self.count = 0

    def rewrite(self, statements: list[ast.stmt], flag: str | None) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        left = list(statements)
        while left:
            self.count += 1
            if self.count > MOST_STATEMENTS:
                raise Refusal("this function has too many ways through it; split it into helpers")
            statement = left.pop(0)
            if isinstance(statement, ast.Return):
                done.append(_assign(RESULT, statement.value, statement))
                done += [_assign(RETURNED, True, statement)] if flag else []
            if isinstance(statement, ast.Return | ast.Break | ast.Continue):
                leaves = flag and not isinstance(statement, ast.Continue)
                return done + ([_assign(flag, False, statement)] if flag and leaves else [])
            if isinstance(statement, ast.If):
                jumps = has_return([statement]) or _jumps([statement], (ast.Break, ast.Continue))
                rest, left = (left, []) if jumps else ([], left)
                statement = copy.copy(statement)
                statement.body = self.rewrite(statement.body + rest, flag)
                statement.orelse = self.rewrite(statement.orelse + rest, flag)
            elif isinstance(statement, Loop):
                statement, left = self.rewrite_loop(statement, left, flag, done)
            done.append(statement)
        return done

    def rewrite_loop(
        self, loop: Loop, rest: list[ast.stmt], outer: str | None, done: list[ast.stmt]
    ) -> tuple[Loop, list[ast.stmt]]:
        """Returns the new loop, and what is left to rewrite after it."""
        breaks, returns = _jumps(loop.body, (ast.Break,)), has_return(loop.body)
        flag = "go" + " " * self.count if breaks or returns else None
        own = copy.copy(loop)
        vars(own).update(flag=flag, orelse=[], body=self.rewrite(loop.body, flag))
        if flag:
            done.append(_assign(flag, True, loop))
        has_else = flag and breaks and loop.orelse
        rest = ([_branch(flag, loop.orelse, [], loop)] if flag and has_else else loop.orelse) + rest
        if not returns:
            return own, rest
        leave = _at(ast.Break() if outer else ast.Continue(), loop)
        is_endless = isinstance(loop, ast.While) and getattr(loop.test, "value", None) in (True,)
        return own, [leave] if is_endless and not breaks else [
            _branch(RETURNED, [leave], rest, loop)
        ]


def without_jumps(statements: list[ast.stmt]) -> list[ast.stmt]:
    """A `return` becomes an assignment to `RESULT`. `RETURNED` must start as false."""
    return _Rewriter().rewrite(statements, None)
