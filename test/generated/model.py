"""An op as plain data, which source.py prints and evaluate.py runs.

An index is an int, a Size, an Axis, a Line that casts to `index`, or an Expr of those. Expr's
"factors" is a product as a dimension, and its factors' indices as a subscript.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property, lru_cache


@dataclass(frozen=True)
class Expr:
    op: str
    args: tuple


@dataclass(eq=False)
class Size:
    name: str
    role: str  # extent, offset, step, let, pack, length or each
    formula: object = None


@dataclass(eq=False)
class Axis:
    name: str
    extent: object


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: object
    dims: list  # a list's length comes first
    kind: str  # input, inout, result, temp or private
    is_list: bool = False
    form: str = "plain"  # or optional, broadcast or broadcast_pack


@dataclass(eq=False)
class Scalar:
    name: str
    dtype: object


@dataclass(eq=False)
class Access:
    tensor: Tensor
    subscripts: list
    guarded: bool = False


@dataclass(eq=False)
class Line:
    name: str
    op: str
    dtype: object
    args: tuple = ()


@dataclass(eq=False)
class Reduce:
    axes: list
    lines: list
    yields: list
    combiners: list  # none for an argmax, which has a region
    results: list


@dataclass(eq=False)
class Map:
    axes: list
    lines: list
    yields: list
    outputs: list


@dataclass(eq=False)
class Scatter:
    axes: list
    lines: list
    value: Line
    output: Access
    combiner: str
    start: object


@dataclass(eq=False)
class For:
    axes: list
    lines: list


@dataclass(eq=False)
class Op:
    statements: list = field(default_factory=list)
    called: list = field(default_factory=list)  # those that are printed as defs of their own
    witnesses: list = field(default_factory=list)  # inputs that only give a pack its shape
    variable: object = None  # the dtype that is spelled T

    @cached_property
    def sizes(self):
        return find(self, Size)

    @cached_property
    def tensors(self):
        return find(self, Tensor)


def expr(op, *args):
    return Expr(op, args)


def has_role(dim, *roles):
    return isinstance(dim, Size) and dim.role in roles


def is_op(dim, *ops):
    return isinstance(dim, Expr) and dim.op in ops


def find(root, kind):
    """Each thing of that kind that `root` leads to, once, in a fixed order."""
    seen = {}

    def visit(node):
        if isinstance(node, list | tuple):
            for item in node:
                visit(item)
        elif is_dataclass(node) and id(node) not in seen:
            seen[id(node)] = node
            visit([getattr(node, each.name) for each in fields(node)])

    visit(root)
    return [node for node in seen.values() if isinstance(node, kind)]


@lru_cache
def written(statement):
    if isinstance(statement, Scatter):
        return [statement.output.tensor]
    return [output.tensor for each in find(statement, Map) for output in each.outputs]


@lru_cache
def loaded(statement):
    return [line.args[0].tensor for line in find(statement, Line) if line.op == "load"]
