"""Prints scalar ops as formulas, and leaves out the conversions that are inferred."""

from math import isfinite

from dtypes import BOOL, I64
from model import Access, Axis, Line, Scalar, find, is_op
from phrase import UNARY, Phrase, applied, conditional, infix, operand, prefix
from print_indices import IndexPrinter

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "shl": "<<", "shr": ">>"}
SYMBOLS |= {"and": "&", "or": "|", "xor": "^", "floordiv": "floordiv", "mod": "mod"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SYMBOLS |= {f"compare {name}": symbol for name, symbol in RELATIONS.items()}
FLOAT_FORMS = {0.5: [".5", "5e-1"], 0.25: ["25e-2", "2.5E-1"], 2: ["2.0", "2e0"], 3: ["3.", "+3"]}
INTEGER_FORMS = {100: ["0x64"], 255: ["0xFF"], 3: ["+3"]}


def could_refuse(values):
    """Whether computing those values checks an index that may be out of range."""
    checked = [access for access in find(values, Access) if not access.guarded]
    subscripts = [each for access in checked for each in access.subscripts]
    is_safe = all(isinstance(each, Axis) and each.is_whole for each in subscripts)
    return not is_safe or any(line.op == "to_index" for line in find(values, Line))


def kind_after(line, kinds):
    """The `Phrase.kind` of an op's formula, given its operands' kinds. It is None if an operand
    must be converted explicitly for the formula to mean this op."""
    op, dtype = line.op, line.args[0].dtype
    if "typed" in kinds:
        # Beside an index, these take an integer as an index too.
        compares = (op in ("min", "max") or op.startswith("compare")) and dtype != I64
        is_of_indices = dtype.kind in "iu" and (compares or op in ("floordiv", "mod"))
        return None if is_of_indices and "index" in kinds else "typed"
    if line.dtype.kind == "f":
        waits = "waiting" in kinds or "index" in kinds and op in ("div", "sqrt")
        return "waiting" if waits else None
    is_whole = all(isfinite(each.args[0]) for each in line.args if is_op(each, "constant"))
    is_sum = op in ("add", "sub") and dtype == I64 and is_whole and "index" in kinds
    return "index" if is_sum else None


class OperatorPrinter(IndexPrinter):
    def number(self, c, number, dtype):
        if dtype == BOOL:
            return Phrase(str(bool(number)).lower())
        forms = {"f": FLOAT_FORMS, "c": {}}.get(dtype.kind, INTEGER_FORMS).get(number, [])
        return operand(c.pick("form", [str(number), *forms]), "number")

    def value(self, value):
        if isinstance(value, Scalar) or value in self.kinds:
            return Phrase(self.plain.name(value), kind=self.kinds.get(value, "typed"))
        return self.formula(value)

    def typed_value(self, value):
        return self.typed(self.value(value), value.dtype)

    def formula(self, line):
        c, first, dtype = self.choices(line), line.args[0], line.dtype
        if line.op == "constant":
            return self.number(c, first, dtype)
        if line.op == "load":
            return self.load(c, *line.args)
        if line.op in ("to_index", "eval"):
            return self.as_index(line)
        if line.op == "test":
            return self.index(first)._replace(kind="typed")
        if line.op == "from_index":
            phrase = self.index(first)._replace(kind="index")
            return self.typed(phrase, dtype) if dtype == BOOL else phrase
        if line.op == "cast":
            return applied(self.plain.type(dtype), [self.typed_value(first)])
        if line.op == "bitcast":
            return applied("bitcast", [self.typed_value(first), Phrase(self.plain.type(dtype))])
        return self.select(line) if line.op == "select" else self.operator(c, line)

    def load(self, c, access, otherwise):
        # An entry of a table is a number, even if it is not known which.
        phrase = Phrase(self.element(access), kind="number" if access.tensor.entries else "typed")
        if not access.guarded:
            return phrase
        if not isinstance(otherwise, Line | Scalar):
            otherwise = self.number(c, otherwise, access.tensor.dtype)
        else:
            otherwise = (self.typed_value if access.tensor.entries else self.value)(otherwise)
        return Phrase(f"{phrase.text} else {otherwise.at(UNARY)}", UNARY, phrase.kind)

    def operator(self, c, line):
        operands, op, dtype = list(map(self.value, line.args)), line.op, line.args[0].dtype
        if not (kind := kind_after(line, {each.kind for each in operands})):
            # The indices get the dtype, or if there are none the first operand does.
            chosen = [each for each in operands if each.kind == "index"] or operands[:1]
            operands = [self.typed(each, dtype) if each in chosen else each for each in operands]
            kind = "typed"
        if op == "mul" and line.args[0] is line.args[1] and dtype != BOOL:
            return infix("**", self.typed(operands[0], dtype), Phrase("2"))
        if op == "neg":
            return prefix("-", *operands, kind)
        if op == "not":
            return prefix(c.pick("form", ["~", "not "][: 1 + (dtype == BOOL)]), *operands)
        if op in SYMBOLS:
            symbol = c.pick("form", ["mod", "%"]) if op == "mod" else SYMBOLS[op]
            return infix(symbol, *operands, kind, self.source.is_tight)
        return applied(op, operands, kind, has_comma=c.chance("has a comma", 0.15))

    def choice(self, condition, yes, no, dtype):
        kinds = {yes.kind, no.kind}
        if "typed" in kinds:
            return conditional(condition, yes, no)
        if dtype.kind == "f" and "index" not in kinds:
            return conditional(condition, yes, no, "number")
        return conditional(condition, self.typed(yes, dtype), no)

    def select(self, line):
        """Prints a `select`, which evaluates both sides. A conditional would not, so if a side
        could refuse the call, both are passed to a function that chooses."""
        condition, yes, no = map(self.value, line.args)
        if not could_refuse([each for each in line.args[1:] if each not in self.kinds]):
            return self.choice(condition, yes, no, line.dtype)
        name = self.source.define_function("choose", "(%c, %yes, %no) = %yes if %c else %no")
        return applied(name, [condition, self.typed(yes, line.dtype), no])
