"""Pieces of a formula, joined with no more parentheses than the manual's precedence needs."""

from typing import NamedTuple

CONDITIONAL, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND = range(8)
SHIFT, SUM, PRODUCT, UNARY, POWER, OPERAND = range(8, 14)
LEVELS = {"or": OR, "and": AND, "|": BIT_OR, "^": BIT_XOR, "&": BIT_AND, "**": POWER}
LEVELS |= dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], COMPARISON)
LEVELS |= dict.fromkeys(["<<", ">>"], SHIFT) | dict.fromkeys("+-", SUM)
LEVELS |= dict.fromkeys(["*", "/", "%", "floordiv", "ceildiv", "mod"], PRODUCT)


class Phrase(NamedTuple):
    text: str
    level: int = OPERAND  # of its loosest operator
    # "typed" if it has a dtype. Otherwise it is a "number", an "index", or a formula of those that
    # is "waiting" to take the dtype of another operand.
    kind: str = "typed"

    def at(self, level):
        """Its text as an operand at that level of precedence, in parentheses if it needs them."""
        return self.text if self.level >= level else f"({self.text})"

    def as_condition(self, level=OR):
        """In a condition and in a range, an element with an `else` needs parentheses."""
        return f"({self.text})" if " else " in outside_brackets(self.text) else self.at(level)


def outside_brackets(text):
    depth, kept = 0, []
    for character in text:
        depth += (character in "([") - (character in ")]")
        kept += character * (depth == 0)
    return "".join(kept)


def operand(text, kind):
    """A name or a number, which may have a sign."""
    return Phrase(text, UNARY if text[0] in "+-" else OPERAND, kind)


def infix(symbol, left, right, kind="typed", is_tight=False):
    level = LEVELS[symbol]
    sides = {POWER: (OPERAND, UNARY), COMPARISON: (level + 1, level + 1)}.get(
        level, (level, level + 1)
    )
    space = "" if is_tight and not symbol.isalpha() and symbol != "%" else " "
    return Phrase(space.join([left.at(sides[0]), symbol, right.at(sides[1])]), level, kind)


def prefix(symbol, operand, kind="typed"):
    level = NOT if symbol == "not " else UNARY
    return Phrase(symbol + operand.at(level), level, kind)


def conditional(condition, yes, no, kind="typed"):
    return Phrase(f"{yes.at(OR)} if {condition.as_condition()} else {no.text}", CONDITIONAL, kind)


def listed(phrases):
    return ", ".join(each.text for each in phrases)


def applied(function, operands, kind="typed", has_comma=False):
    return Phrase(
        f"{function}({listed(operands)}{',' * (has_comma and bool(operands))})", OPERAND, kind
    )
