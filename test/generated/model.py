"""An op as plain data, which source.py prints and evaluate.py runs.

An index is an int, a Size, an Axis, a Line that casts to `index`, or an Expr of those. Expr's
"factors" is a product as a dimension, and its factors' indices as a subscript.

A *node* is a Line, a private Tensor, or one of the classes from Reduce to Callee. A block is a
list of nodes, which run in order. A value is *late* if the checks that run before an op writes
cannot know it: a sum is, and so is an element of a temp.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property


@dataclass(frozen=True)
class Expr:
    op: str
    args: tuple


@dataclass(eq=False)
class Size:
    name: str
    role: str  # extent, offset, step, let, pack, widths, length or each
    formula: object = None
    pack: object = None  # for an `index<%pack>` or a `let *%pack`, the input's pack of that rank


@dataclass(eq=False)
class Axis:
    name: str
    extent: object  # the dimension that it runs over
    start: object = 0
    end: object = None  # if that is not the extent
    may_leave: bool = False  # whether its range often reaches outside the extent

    @property
    def is_whole(self):
        return self.start == 0 and self.end is None

    @property
    def is_over_pack(self):
        return has_role(self.extent, "pack")

    @property
    def bounds(self):
        return [self.start, self.extent if self.end is None else self.end]

    @property
    def is_late(self):
        return is_late(self.bounds)


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: object
    dims: list  # a list's length comes first
    kind: str  # input, inout, result, temp, private or table
    is_list: bool = False
    form: str = "plain"  # or optional, broadcast, broadcast_pack, or one of VIEWS
    entries: list = None  # a table's, in row-major order
    cuts: object = None  # the dimension that an input of offsets cuts into segments


@dataclass(eq=False)
class Scalar:
    name: str
    dtype: object


@dataclass(eq=False)
class Listing:
    """The parameter that lists some dimensions of a tensor whose form is one of VIEWS."""

    tensor: Tensor


@dataclass(eq=False)
class Access:
    tensor: Tensor
    subscripts: list
    guarded: bool = False


@dataclass(eq=False)
class Line:
    name: str
    op: str  # "result" if another node gives it its value
    dtype: object
    args: tuple = ()
    is_late: bool = False


@dataclass(eq=False)
class Block:
    lines: list
    yields: list


@dataclass(eq=False)
class Filter:
    """Leaves out some iterations. Its lines run only for the others."""

    condition: Line
    lines: list


@dataclass(eq=False)
class Reduce:
    axes: list
    lines: list
    yields: list
    combiners: object  # a name for each value, or one key of combiners.CUSTOM for all
    results: list
    filter: Filter = None
    along: Axis = None  # A scan has this, and no axes.
    is_reversed: bool = False


@dataclass(eq=False)
class If:
    name: str
    condition: Line
    then: Block
    otherwise: Block
    results: list
    operator: str = None  # "and" or "or", if one branch is just `false` or `true`


@dataclass(eq=False)
class Loop:
    axes: list
    lines: list
    carried: list  # Inside, these have the last iteration's values, and afterwards the final ones.
    inits: list
    yields: list
    is_reversed: bool = False
    test: Block = None  # A `while` has this, and no axes.


@dataclass(eq=False)
class Map:
    axes: list
    lines: list
    yields: list
    outputs: list


@dataclass(eq=False)
class Store:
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
    filter: Filter = None


@dataclass(eq=False)
class For:
    axes: list  # With none, formulas put its lines directly in the op's body.
    lines: list


@dataclass(eq=False)
class Callee:
    """A statement that is printed as a def of its own, and a call of that."""

    name: str
    statement: object
    output: Access  # Its subscripts are axes around the call, which pick the slice that is passed.
    is_result: bool  # or else that slice is `inout`


@dataclass(eq=False)
class Op:
    statements: list = field(default_factory=list)
    witnesses: list = field(default_factory=list)  # inputs that only give a pack its shape
    variable: object = None  # the dtype that is spelled T
    style: str = "explicit"  # or formulas or mixed

    @cached_property
    def sizes(self):
        return find(self, Size)

    @cached_property
    def tensors(self):
        return find(self, Tensor)


MOST_WHILE_STEPS = 5
VIEWS = ("axes", "permutation", "reversal")
# A `require each` refuses an `index<%pack>` that is named a width, if it is below this.
LEAST_WIDTH = -2


def expr(op, *args):
    return Expr(op, args)


def has_role(dim, *roles):
    return isinstance(dim, Size) and dim.role in roles


def is_derived(dim):
    return has_role(dim, "pack") and dim.formula is not None


def is_width(size):
    return size.role == "widths" and size.name.startswith("width")


def is_op(node, *ops):
    return isinstance(node, Expr | Line) and node.op in ops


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


def names_in(operand):
    """The named things that an operand or a list of them mentions, with repeats."""
    if isinstance(operand, list | tuple):
        return [name for each in operand for name in names_in(each)]
    if isinstance(operand, Expr):
        return names_in(operand.args)
    if isinstance(operand, Access):
        return [operand.tensor, *names_in(operand.subscripts)]
    return [operand] if hasattr(operand, "name") else []


def is_late(operand):
    return any(
        each.kind != "input" if isinstance(each, Tensor) else getattr(each, "is_late", False)
        for each in names_in(operand)
    )
