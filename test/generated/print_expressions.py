"""Prints reductions, scans and conditionals as formulas.

A block that no single formula can spell, such as one with a loop, becomes a function.
"""

from collections import Counter
from contextlib import contextmanager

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
    """Whether it means the same when it is written out under another condition."""
    lines, accesses = find(line, Line), find(line, Access)
    return all(each.op != "result" for each in lines) and not find(accesses, Line)


def needs_no_names(nodes, ends):
    uses = Counter(used_in(nodes) + names_in(ends))
    return all(
        is_one_formula(node) and (uses[results_of(node)[0]] < 2 or can_repeat(results_of(node)[0]))
        for node in nodes
    )


class ExpressionPrinter(OperatorPrinter):
    def __init__(self, plain):
        super().__init__(plain)
        self.makers = {}  # the Reduce or the If that gives each result

    def note(self, nodes):
        self.makers |= {result: node for node in nodes for result in results_of(node)}

    def formula(self, line):
        return self.formulas(self.makers[line])[0] if line.op == "result" else super().formula(line)

    def formulas(self, node):
        """For all of a node's results. One phrase may give several."""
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
        return [self.typed(each, v.dtype) for each, v in zip(phrases, yields, strict=False)]

    @contextmanager
    def seeing_only(self, kinds):
        outer, self.kinds = self.kinds, kinds
        yield
        self.kinds = outer

    def function(self, nodes, yields):
        """Defines a function of all that the block uses from around it, and returns a call."""
        own, name, c = defined_in(nodes), self.plain.name, self.choices(yields[0])
        outer = [each for each in dict.fromkeys(used_in(nodes) + yields) if each not in own]
        outer = [each for each in outer if each not in self.plain.sliced]
        arguments = {
            each: self.value(each) if isinstance(each, Line) else Phrase(name(each))
            for each in outer
        }
        parameters = {each: name(each) for each in outer}
        for each in outer:
            # A parameter with a dtype converts a number or an index.
            is_concrete = isinstance(each, Line) and each.dtype not in (None, self.source.variable)
            if is_concrete and c["typed"].chance(each.name, 0.4):
                parameters[each] += f": {each.dtype.name}"
                arguments[each] = arguments[each]._replace(kind="typed")
        with self.seeing_only(
            {each: a.kind for each, a in arguments.items() if isinstance(each, Line)}
        ):
            body = self.block(nodes, yields)
            values = listed(self.typed(self.value(each), each.dtype) for each in yields)
        if any(
            word in line
            for line in [*body, values]
            for word in ("T(", ", T)", ": T", " to T", " T,")
        ):
            like = [
                each
                for each in outer
                if isinstance(each, Scalar) and each.dtype == self.source.variable
            ]
            key = like[0] if like else "like"
            parameters[key] = f"{parameters.get(key, '%like')}: T"
            arguments.setdefault(key, Phrase("T(0)"))
        text = (
            "\n".join(["{", *indented([*body, f"return {values}"]), "}"]) if body else f"= {values}"
        )
        function = self.source.define_function(None, f"({', '.join(parameters.values())}) {text}")
        return applied(function, [*arguments.values()], has_comma=c.chance("has a comma", 0.15))

    def conditional(self, node):
        condition, blocks = self.value(node.condition), (node.then, node.otherwise)
        if node.operator:
            right = blocks[node.operator == "or"]
            return infix(node.operator, condition, *self.phrases(right.lines, right.yields))
        if len(node.results) == 1:
            [yes], [no] = (self.phrases(each.lines, each.yields) for each in blocks)
            return self.choice(condition, yes, no, node.results[0].dtype)
        yes, no = (Phrase(f"({listed(self.typed_phrases(b.lines, b.yields))})") for b in blocks)
        return self.choice(condition, yes, no, None)

    def terms(self, node, yields):
        """Returns the terms of a reduction or a short scatter, and the text of its filter."""
        if not node.filter:
            return self.typed_phrases(node.lines, yields), ""
        [keeps] = self.phrases(node.lines, [node.filter.condition])
        return self.typed_phrases(node.filter.lines, yields), f" if {keeps.as_condition()}"

    def reduction(self, node):
        """One formula has one combiner, so values with different ones are reduced apart."""
        how, yields = node.combiners, node.yields
        if isinstance(how, str):
            return [self.combined(node, how, yields[:1] if how in PLACES else yields)]
        if len(set(how)) == 1 and BOOL not in [each.dtype for each in yields]:
            return [self.combined(node, how[0], yields)]
        return [self.combined(node, name, [each]) for name, each in zip(how, yields, strict=True)]

    def combined(self, node, how, yields):
        c, first, kind = self.choices(node.results[0]), yields[0], "typed"
        is_cast = is_op(first, "cast") and first in node.lines[-1:] and len(yields) == 1
        if (
            is_cast
            and not node.along
            and (how, first.args[0].dtype, first.dtype) == ("add", BOOL, I64)
        ):
            # A sum of conditions counts them.
            node, yields, kind = (
                Reduce(node.axes, node.lines[:-1], [], [], []),
                [*first.args],
                "index",
            )
        terms, keeps = self.terms(node, yields)
        by = f" by {how}"
        if how in CUSTOM and CUSTOM[how].function:
            function = self.source.define_function(how, CUSTOM[how].function)
            by = f" by {function} from {CUSTOM[how].identities}"
        if node.along:
            along = f"along {'reversed ' * node.is_reversed}{self.plain.name(node.along)}"
            return Phrase(f"scan({listed(terms)} {along}{by * (how != 'add' or c.below('by', 2))})")
        words = (
            {"add": "any", "mul": "all"} if first.dtype == BOOL else {"add": "sum", "mul": "prod"}
        )
        is_long = "@" in by or how not in PLACES and first.dtype != BOOL and c.chance("by", 0.1)
        word, by = ("reduce", by) if is_long else (words.get(how, how), "")
        text = f"{word}({listed(terms)} for {self.ranges(node.axes)}{keeps}{by})"
        return Phrase(text, kind="index" if how in PLACES else kind)
