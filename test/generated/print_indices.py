"""Prints indices, elements and ranges as formulas."""

from dtypes import DTYPES, I64
from model import Axis, Expr, Scalar, Size, has_role, is_op, names_in
from phrase import COMPARISON, Phrase, applied, infix, operand, prefix


def is_one_past(index):
    return is_op(index, "+") and index.args[1] == 1


def is_chain(test):
    """Whether the test can be printed as a chain, such as `0 <= %i < %n`."""
    is_pair = is_op(test, "and") and all(is_op(each, "<", "<=") for each in test.args)
    return is_pair and test.args[0].args[1] == test.args[1].args[0]


class IndexPrinter:
    def __init__(self, plain):
        """`plain` is the def's ExplicitPrinter."""
        self.plain, self.source = plain, plain.source
        # The kind of Phrase that each name stands for. Other Lines are written out at each use.
        self.kinds = {}

    def choices(self, node):
        return self.source.choices[node.name]

    def typed(self, phrase, dtype):
        return phrase if phrase.kind == "typed" else applied(self.plain.type(dtype), [phrase])

    def index(self, node, is_subscript=False):
        """In a subscript or a range, an integer needs no conversion."""
        if is_op(node, "to_index", "eval") and node not in self.kinds:
            return self.as_index(node, is_subscript)
        if not isinstance(node, Expr):
            return operand(self.plain.index(node), "index")
        if node.op == "not" and is_op(node.args[0], "=="):
            return self.comparison("!=", *node.args[0].args)
        if node.op in ("==", "<", "<=", ">", ">="):
            return self.comparison(node.op, *node.args)
        if is_chain(node):
            first, second = node.args
            last = self.index(second.args[1]).at(COMPARISON + 1)
            return Phrase(f"{self.index(first).text} {second.op} {last}", COMPARISON)
        parts = [self.index(each, is_subscript) for each in node.args]
        if node.op in ("min", "max", "abs", "factors"):
            return applied(node.op.replace("factors", ""), parts, "index")
        if node.op == "not":
            return prefix("not ", *parts)
        return infix(node.op, *parts, "index", self.source.is_tight)

    def as_index(self, line, is_inferred=False):
        """The formula of an `eval`, or of a cast to `index`."""
        [value] = line.args
        if line.op == "eval":
            # A bare number would have to fit the dtype that it meets.
            phrase = self.index(value)
            return phrase if names_in(value) else applied("index", [phrase], "index")
        phrase = self.value(value)
        if value.dtype == I64 and phrase.kind == "index":
            return phrase
        # The arithmetic of any other formula would have 64 bits in a subscript.
        is_operand = value in self.kinds or isinstance(value, Scalar) or is_op(value, "load")
        if phrase.kind == "typed" and is_inferred and is_operand:
            return phrase
        return applied("index", [self.typed(phrase, value.dtype)], "index")

    def comparison(self, symbol, left, right):
        """An integer counts as an index where it is compared with one, unless it is a `ui64`."""
        is_inferred = is_op(left, "to_index") and left.args[0].dtype != DTYPES["ui64"]
        is_inferred &= right == 0 or isinstance(right, Size | Axis) and not has_role(right, "pack")
        return infix(symbol, self.index(left, is_inferred), self.index(right))

    def subscript(self, index):
        return self.index(index, is_subscript=True).text

    def element(self, access):
        return self.plain.element(access, self.subscript)

    def range(self, axis):
        """`%i < %j <= %k` stands for a start of `%i + 1`, and an end of `%k + 1`."""
        start, end = axis.bounds
        start, lower = (start.args[0], "<") if is_one_past(start) else (start, "<=")
        end, upper = (end.args[0], "<=") if is_one_past(end) else (end, "<")
        start, end = (self.index(each, True).as_condition(COMPARISON + 1) for each in (start, end))
        return f"{start} {lower} " * (axis.start != 0) + f"{self.plain.name(axis)} {upper} {end}"

    def ranges(self, axes):
        return ", ".join(map(self.range, axes))
