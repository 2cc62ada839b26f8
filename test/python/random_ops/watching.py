"""Runs an op's text as Python, and watches every subscript and arithmetic result.

This finds the calls that have an index out of range, or whose floats are inexact. `op.interpret`
cannot: NumPy accepts a negative index, and rounds silently.
"""

import ast
import math
from functools import lru_cache

import numpy as np

from opsmith import lang

# Whole numbers below this are exact in float32, with room for the partial sums of any grouping.
LARGEST = 2**19
MOST_STEPS = 40_000


class Incomparable(Exception):
    """The call is too long or inexact, or Python raises where an op is documented to go on."""


class _Instrument(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        node.decorator_list = []
        for argument in node.args.args:
            argument.annotation = None
        return self.generic_visit(node)

    def wrap(self, name, node):
        return ast.Call(ast.Name(name, ast.Load()), [node], [])

    def visit_Subscript(self, node):
        self.generic_visit(node)
        node.value = self.wrap("_watch", node.value)
        return node

    def visit_BinOp(self, node):
        return self.wrap("_check", self.generic_visit(node))

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        if isinstance(node.target, ast.Name):
            return [node, ast.Expr(self.wrap("_check", ast.Name(node.target.id, ast.Load())))]
        return node


@lru_cache(maxsize=1)
def _instrument(text):
    tree = ast.parse(text)
    tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    return compile(ast.fix_missing_locations(_Instrument().visit(tree)), "<watched>", "exec")


class _Watched:
    def __init__(self, run, items):
        self.run, self.items = run, items

    def is_inside(self, index):
        shape = [len(self.items)] if isinstance(self.items, list) else self.items.shape
        index = index if isinstance(index, tuple) else (index,)
        is_inside = all(0 <= i < size for i, size in zip(index, shape, strict=False))
        self.run.has_bad_index |= not is_inside
        return is_inside

    def __getitem__(self, index):
        self.run.check(0)
        return self.items[index] if self.is_inside(index) else self.run.filler

    def __setitem__(self, index, value):
        if self.is_inside(index):
            if self.items.dtype.kind != "f" and not np.isfinite(value).all():
                raise Incomparable
            self.items[index] = self.run.check(value)
        else:
            self.run.badly_written.append(self.items)


class Run:
    """A load that is out of range gives `filler`, and such a store is skipped."""

    def __init__(self, program, call, filler=0):
        self.filler, self.steps, self.has_bad_index, self.badly_written = filler, 0, False, []
        names = vars(lang) | {"_watch": self.watch, "_check": self.check}
        names |= {"T": getattr(lang, program.dtype), "m": call.m, "n": call.n, "d": call.d}
        names |= {"batch": math.prod(call.batch), "amax": self.amax, "amin": self.amin}
        exec(_instrument(program.text), names)
        arguments = call.arguments(program)
        for tensor in (t for t in program.parameters if "batch" in t.dims):
            shape = [names["batch"] if x == "batch" else call.shape([x])[0] for x in tensor.dims]
            arguments[tensor.name] = arguments[tensor.name].reshape(shape)
        try:
            self.outputs = outputs_of(names["generated"](**arguments, k=call.k), arguments)
        except (ArithmeticError, ValueError) as error:
            raise Incomparable from error

    def watch(self, items):
        return _Watched(self, items) if isinstance(items, np.ndarray | list) else items

    def check(self, value):
        self.steps += 1
        is_large = not isinstance(value, np.ndarray) and LARGEST < abs(value) < math.inf
        if is_large or self.steps > MOST_STEPS:
            raise Incomparable
        return value

    # These raise if there are no terms, which makes the call incomparable. An op would give its
    # dtype's limit.

    def amax(self, terms):
        return np.max(list(terms))

    def amin(self, terms):
        return np.min(list(terms))


def outputs_of(returned, arguments):
    """All that a call has written."""
    results = [] if returned is None else [*returned] if type(returned) is tuple else [returned]
    return results + [array for name, array in arguments.items() if name == "state"]
