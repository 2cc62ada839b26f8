"""Prints reductions, scans and conditionals as formulas.

A block that no single formula can spell, such as one with a loop, becomes a function.
"""

import re
from collections import Counter
from dataclasses import replace

from combiners import CUSTOM, PLACES
from dtypes import BOOL, I64
from model import Access, If, Line, Reduce, Scalar, find, is_op, names_in
from phrase import Phrase, applied, infix, listed
from print_explicit import indented
from print_operators import OperatorPrinter
from walk import defined_in, results_of, used_in


def is_one_formula(node):
    return isinstance(node, Line) or isinstance(node, Reduce | If) and len(node.results) == 1


def can_repeat(line):
    """Whether the line's formula can be written out at each use, even under another condition."""
    lines, accesses = find(line, Line), find(line, Access)
    return all(each.op != "result" for each in lines) and not find(accesses, Line)


def needs_no_names(nodes, ends):
    uses = Counter(used_in(nodes) + names_in(ends))
    values = [each for node in nodes for each in results_of(node)]
    return all(map(is_one_formula, nodes)) and all(uses[v] < 2 or can_repeat(v) for v in values)


def counts_conditions(node):
    [term, *others] = node.yields
    is_cast = is_op(term, "cast") and term in node.lines[-1:] and not others and not node.along
    return is_cast and (node.combiners, term.args[0].dtype, term.dtype) == (["add"], BOOL, I64)


class ExpressionPrinter(OperatorPrinter):
    def __init__(self, plain):
        super().__init__(plain)
        self.makers = {}  # the node that gives each result

    def note(self, nodes):
        self.makers |= {result: node for node in nodes for result in results_of(node)}

    def formula(self, line):
        return self.formulas(self.makers[line])[0] if line.op == "result" else super().formula(line)

    def formulas(self, node):
        """The phrases for a node's results. One phrase may give several results."""
        if isinstance(node, Line):
            return [self.formula(node)]
        return self.reduction(node) if isinstance(node, Reduce) else [self.conditional(node)]

    def phrases(self, nodes, yields):
        """The values of a block, where no statement can stand."""
        self.note(nodes)
        is_short = needs_no_names(nodes, yields)
        if is_short and not (nodes and self.choices(yields[0]).chance("is a function", 0.1)):
            return list(map(self.value, yields))
        return [self.function(nodes, yields)]

    def typed_phrases(self, nodes, yields):
        phrases = self.phrases(nodes, yields)
        return [self.typed(each, value.dtype) for each, value in zip(phrases, yields, strict=False)]

    def parameters(self, c, outer):
        """Returns a function's parameters, and its arguments."""
        parameters, arguments = {}, {}
        for each in outer:
            parameters[each], is_line = self.plain.name(each), isinstance(each, Line)
            arguments[each] = self.value(each) if is_line else Phrase(parameters[each])
            # A parameter with a dtype converts a number or an index.
            is_concrete = is_line and each.dtype not in (None, self.source.variable)
            if is_concrete and c["typed"].chance(each.name, 0.4):
                parameters[each] += f": {each.dtype.name}"
                arguments[each] = arguments[each]._replace(kind="typed")
        return parameters, arguments

    def function(self, nodes, yields):
        """Defines a function of all that the block uses from around it, and returns a call."""
        c, hidden = self.choices(yields[0]), defined_in(nodes) + self.plain.sliced
        outer = [each for each in dict.fromkeys(used_in(nodes) + yields) if each not in hidden]
        parameters, arguments = self.parameters(c, outer)
        inner = type(self)(self.plain, is_masked=True)
        inner.kinds = {each: phrase.kind for each, phrase in arguments.items()}
        body, values = inner.block(nodes, yields), listed(map(inner.typed_value, yields))
        text = "\n".join(["{", *indented([*body, f"return {values}"]), "}"])
        text = text if body else f"= {values}"
        if re.search(r"\bT\b", text):
            # It knows T only as the dtype of an argument.
            scalars = [each for each in outer if isinstance(each, Scalar)]
            like = next((each for each in scalars if each.dtype == self.source.variable), None)
            parameters[like] = parameters.get(like, "%like") + ": T"
            arguments.setdefault(like, Phrase("T(0)"))
        name = self.source.define_function(None, f"({', '.join(parameters.values())}) {text}")
        return applied(name, [*arguments.values()], has_comma=c.chance("has a comma", 0.15))

    def conditional(self, node):
        condition, blocks = self.value(node.condition), (node.then, node.otherwise)
        if node.operator:
            right = blocks[node.operator == "or"]
            return infix(node.operator, condition, *self.phrases(right.lines, right.yields))
        if len(node.results) == 1:
            [yes], [no] = (self.phrases(each.lines, each.yields) for each in blocks)
            return self.choice(condition, yes, no, node.results[0].dtype)
        yes, no = (applied("", self.typed_phrases(each.lines, each.yields)) for each in blocks)
        return self.choice(condition, yes, no, None)

    def terms(self, node, yields):
        """Returns the terms of a reduction or a short scatter, and the text of its filter."""
        if not node.filter:
            return listed(self.typed_phrases(node.lines, yields)), ""
        [keeps] = self.phrases(node.lines, [node.filter.condition])
        return listed(self.typed_phrases(node.filter.lines, yields)), f" if {keeps.as_condition()}"

    def reduction(self, node):
        """One formula has one combiner, so values with different ones are reduced apart."""
        how, yields = node.combiners, node.yields
        if how in PLACES:
            return [self.combined(node, how, yields[:1])._replace(kind="index")]
        if isinstance(how, str):
            return [self.combined(node, how, yields)]
        if counts_conditions(node):
            terms, _ = self.terms(replace(node, lines=node.lines[:-1]), [*yields[0].args])
            return [Phrase(f"sum({terms} for {self.ranges(node.axes)})", kind="index")]
        if len(set(how)) == 1 and BOOL not in [each.dtype for each in yields]:
            return [self.combined(node, how[0], yields)]
        return [self.combined(node, name, [each]) for name, each in zip(how, yields, strict=True)]

    def combined(self, node, how, yields):
        c, by, is_bool = self.choices(node.results[0]), f" by {how}", yields[0].dtype == BOOL
        terms, keeps = self.terms(node, yields)
        if function := how in CUSTOM and CUSTOM[how].function:
            by = f" by {self.source.define_function(how, function)} from {CUSTOM[how].identities}"
        if node.along:
            along = f"along {'reversed ' * node.is_reversed}{self.plain.name(node.along)}"
            return Phrase(f"scan({terms} {along}{by * (how != 'add' or c.below('by', 2))})")
        over = f"for {self.ranges(node.axes)}{keeps}"
        if function or how not in PLACES and not is_bool and c.chance("by", 0.1):
            return Phrase(f"reduce({terms} {over}{by})")
        words = {"add": "any", "mul": "all"} if is_bool else {"add": "sum", "mul": "prod"}
        return Phrase(f"{words.get(how, how)}({terms} {over})")
