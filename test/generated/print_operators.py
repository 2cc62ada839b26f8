"""Prints scalar ops and indices as formulas, and leaves out each conversion that the manual infers.

A Line that has no name in `self.kinds` is written out wherever it is used.
"""

from math import isfinite

from dtypes import BOOL, DTYPES, I64
from model import Access, Axis, Expr, Line, Scalar, Size, find, has_role, is_op, names_in
from phrase import COMPARISON, OPERAND, UNARY, Phrase, applied, conditional, infix, prefix

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "shl": "<<", "shr": ">>"}
SYMBOLS |= {"and": "&", "or": "|", "xor": "^", "floordiv": "floordiv", "mod": "mod"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SYMBOLS |= {f"compare {name}": symbol for name, symbol in RELATIONS.items()}
FLOAT_FORMS = {0.5: [".5", "5e-1"], 0.25: ["25e-2", "2.5E-1"], 2: ["2.0", "2e0"], 3: ["3.", "+3"]}
INTEGER_FORMS = {100: ["0x64"], 255: ["0xFF"], 3: ["+3"]}


def could_refuse(values):
    """Whether computing those values checks an index that may be out of range."""
    return any(
        not access.guarded
        and not all(isinstance(s, Axis) and s.is_whole for s in access.subscripts)
        for access in find(values, Access)
    ) or any(line.op == "to_index" for line in find(values, Line))


class OperatorPrinter:
    def __init__(self, plain):
        """`plain` is the def's ExplicitPrinter."""
        self.plain, self.source, self.kinds = plain, plain.source, {}

    def choices(self, node):
        return self.source.choices[node.name]

    def number(self, c, number, dtype):
        if dtype == BOOL:
            return Phrase(str(bool(number)).lower())
        forms = {"f": FLOAT_FORMS, "c": {}}.get(dtype.kind, INTEGER_FORMS).get(number, [])
        text = c.pick("form", [str(number), *forms])
        return Phrase(text, UNARY if text[0] in "+-" else OPERAND, "number")

    def typed(self, phrase, dtype):
        return phrase if phrase.kind == "typed" else applied(self.plain.type(dtype), [phrase])

    def index(self, node, is_subscript=False):
        """In a subscript or a range, an integer needs no conversion."""
        if is_op(node, "to_index") and node not in self.kinds:
            return self.integer_as_index(*node.args, is_subscript)
        if is_op(node, "eval") and node not in self.kinds:
            phrase = self.index(*node.args)
            return phrase if names_in(node.args) else applied("index", [phrase], "index")
        if not isinstance(node, Expr):
            text = self.plain.index(node)
            return Phrase(text, UNARY if text[0] == "-" else OPERAND, "index")
        if node.op == "not" and is_op(node.args[0], "=="):
            return infix("!=", *self.compared(*node.args[0].args))
        if node.op in RELATIONS.values():
            return infix(node.op, *self.compared(*node.args))
        if is_op(node, "and") and all(is_op(each, "<", "<=") for each in node.args):
            (low, middle), (again, high) = (each.args for each in node.args)
            if middle == again:
                parts = [self.index(each).at(COMPARISON + 1) for each in (low, middle, high)]
                symbols = [each.op for each in node.args]
                return Phrase("{0} {3} {1} {4} {2}".format(*parts, *symbols), COMPARISON)
        parts = [self.index(each, is_subscript) for each in node.args]
        if node.op in ("min", "max", "abs", "factors"):
            return applied(node.op.replace("factors", ""), parts, "index")
        if node.op == "not":
            return prefix("not ", *parts)
        return infix(node.op, *parts, "index", self.source.is_tight)

    def integer_as_index(self, value, is_inferred):
        phrase = self.value(value)
        if is_op(value, "from_index") and value.dtype == I64 and phrase.kind == "index":
            return phrase
        is_operand = value in self.kinds or isinstance(value, Scalar) or is_op(value, "load")
        if phrase.kind == "typed" and is_inferred and is_operand:
            return phrase
        return applied("index", [self.typed(phrase, value.dtype)], "index")

    def compared(self, left, right):
        """An integer counts as an index where it is compared with one, unless it is a `ui64`."""
        is_inferred = is_op(left, "to_index") and left.args[0].dtype != DTYPES["ui64"]
        is_inferred &= right == 0 or isinstance(right, Size | Axis) and not has_role(right, "pack")
        return self.index(left, is_inferred), self.index(right)

    def element(self, access):
        return self.plain.element(access, lambda each: self.index(each, is_subscript=True).text)

    def range(self, axis):
        """`%i < %j <= %k` stands for a start of `%i + 1`, and an end of `%k + 1`."""
        (start, end), lower, upper = axis.bounds, "<=", "<"
        if is_op(start, "+") and start.args[1] == 1:
            start, lower = start.args[0], "<"
        if is_op(end, "+") and end.args[1] == 1:
            end, upper = end.args[0], "<="
        start, end = (self.index(each, True).as_condition(COMPARISON + 1) for each in (start, end))
        return f"{start} {lower} " * (axis.start != 0) + f"{self.plain.name(axis)} {upper} {end}"

    def ranges(self, axes):
        return ", ".join(map(self.range, axes))

    def value(self, value):
        if isinstance(value, Scalar) or value in self.kinds:
            return Phrase(self.plain.name(value), kind=self.kinds.get(value, "typed"))
        return self.formula(value)

    def formula(self, line):
        c, (first, *_), dtype = self.choices(line), line.args, line.dtype
        if line.op == "constant":
            return self.number(c, first, dtype)
        if line.op == "load":
            return self.load(c, first, line.args[1])
        if line.op == "to_index":
            return self.integer_as_index(first, is_inferred=False)
        if line.op == "eval":
            phrase = self.index(first)
            return phrase if names_in(first) else applied("index", [phrase], "index")
        if line.op == "test":
            return self.index(first)._replace(kind="typed")
        if line.op == "from_index":
            phrase = self.index(first)._replace(kind="index")
            return self.typed(phrase, dtype) if dtype == BOOL else phrase
        if line.op in ("cast", "bitcast"):
            operand, to = self.typed(self.value(first), first.dtype), self.plain.type(dtype)
            return (
                applied(to, [operand])
                if line.op == "cast"
                else applied(line.op, [operand, Phrase(to)])
            )
        return self.select(line) if line.op == "select" else self.operator(c, line)

    def load(self, c, access, otherwise):
        # An entry of a table is a number, even if it is not known which.
        phrase = Phrase(self.element(access), kind="number" if access.tensor.entries else "typed")
        if not access.guarded:
            return phrase
        dtype, is_value = access.tensor.dtype, isinstance(otherwise, Line | Scalar)
        otherwise = self.value(otherwise) if is_value else self.number(c, otherwise, dtype)
        if is_value and access.tensor.entries:
            otherwise = self.typed(otherwise, dtype)
        return Phrase(f"{phrase.text} else {otherwise.at(UNARY)}", UNARY, phrase.kind)

    def kind_after(self, line, operands):
        """What an op on operands without a dtype gives, or None if one of them needs a dtype."""
        kinds, args = {each.kind for each in operands}, line.args
        if "typed" in kinds:
            # With an integer, these would take an index as it is, and not in that dtype.
            is_special = line.op in ("min", "max", "floordiv", "mod") or "compare" in line.op
            is_special &= args[0].dtype.kind in "iu" and args[0].dtype != I64 and "index" in kinds
            is_special |= (
                line.op in ("floordiv", "mod") and "index" in kinds and args[0].dtype == I64
            )
            return None if is_special else "typed"
        if line.dtype.kind == "f" and (
            "waiting" in kinds or "index" in kinds and line.op in ("div", "sqrt")
        ):
            return "waiting"
        is_whole = all(isfinite(each.args[0]) for each in args if is_op(each, "constant"))
        is_indices = line.dtype == I64 and is_whole and "index" in kinds
        return "index" if is_indices and line.op in ("add", "sub") else None

    def operator(self, c, line):
        operands, op = list(map(self.value, line.args)), line.op
        if not (kind := self.kind_after(line, operands)):
            kind, dtype = "typed", line.args[0].dtype
            at = max(
                range(len(operands)),
                key=lambda i: (operands[i].kind == "index", operands[i].kind != "typed"),
            )
            operands[at] = self.typed(operands[at], dtype)
            if "index" in [each.kind for each in operands]:
                operands = [self.typed(each, dtype) for each in operands]
        if op == "neg":
            return prefix("-", *operands, kind)
        if op == "not":
            return prefix(c.pick("form", ["~", "not "][: 1 + (line.dtype == BOOL)]), *operands)
        if op in SYMBOLS:
            symbol = c.pick("form", ["mod", "%"]) if op == "mod" else SYMBOLS[op]
            return infix(symbol, *operands, kind, self.source.is_tight)
        return applied(op, operands, kind, has_comma=c.chance("has a comma", 0.15))

    def choice(self, condition, yes, no, dtype):
        if yes.kind == "typed" or no.kind == "typed":
            return conditional(condition, yes, no)
        if dtype.kind == "f" and "index" not in (yes.kind, no.kind):
            return conditional(condition, yes, no, "number")
        return conditional(condition, self.typed(yes, dtype), no)

    def select(self, line):
        """Unlike a conditional, it guards no load. Nor does a function guard its arguments."""
        condition, yes, no = map(self.value, line.args)
        if not could_refuse([each for each in line.args[1:] if each not in self.kinds]):
            return self.choice(condition, yes, no, line.dtype)
        name = self.source.define_function("choose", "(%c, %yes, %no) = %yes if %c else %no")
        return applied(name, [condition, self.typed(yes, line.dtype), no])
