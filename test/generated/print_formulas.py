"""Prints blocks, `if`s and loops as formulas. In the mixed style, some nodes stay explicit ops."""

from collections import Counter

from model import Callee, If, Line, Reduce, Tensor, is_op, names_in
from phrase import listed
from print_explicit import indented
from print_expressions import is_one_formula
from print_operators import SYMBOLS
from print_writes import UPDATES, WritePrinter
from walk import (
    accesses_in,
    has_dependent_ranges,
    inputs_of,
    nodes_in,
    outputs_of,
    results_of,
    used_in,
    writes,
)

# Starts a line that only reference code can compile. It is a comment for the other targets.
FOR_REFERENCE = "/// -O0: "


def next_inputs(nodes, explicit, ends):
    """The values that those nodes use inside formulas, up to the first node that writes."""
    inputs = []
    for node in nodes:
        inputs += [] if node in explicit or has_dependent_ranges(node) else inputs_of(node)
        if writes(node):
            return inputs
    return inputs + names_in(ends)


class FormulaPrinter(WritePrinter):
    def __init__(self, plain, is_masked=False):
        super().__init__(plain)
        self.is_masked = is_masked  # whether it may be under a condition
        self.undeclared = []  # temps, which the assignment that first writes them may declare

    def is_explicit(self, node):
        if self.source.style != "mixed" or isinstance(node, Tensor):
            return False
        inside = nodes_in([node])
        has_table = any(access.tensor.entries for access in accesses_in([node]))
        has_statements = not all(isinstance(each, Line | Reduce | If) for each in inside)
        if has_table or any(map(has_dependent_ranges, inside)) or self.is_masked and has_statements:
            return False
        named = names_in([node, results_of(node), getattr(node, "axes", []), outputs_of(node)])
        return bool(named) and self.choices(named[0]).chance("is explicit", 0.3)

    def block(self, nodes, ends=(), is_outermost=False, may_print=False):
        """Prints nodes. `ends` are the values that the block's last line uses. A value that is used
        once is usually written out there, and gets no name."""
        self.note(nodes)
        explicit = [node for node in nodes if not is_outermost and self.is_explicit(node)]
        uses, lines = Counter(used_in(nodes) + names_in(ends)), []
        for number, node in enumerate(nodes):
            if is_one_formula(node) and node not in explicit:
                [value] = results_of(node)
                is_near = value in next_inputs(nodes[number + 1 :], explicit, ends)
                if uses[value] == 1 and is_near and not self.choices(value).chance("named", 0.15):
                    continue
            lines += self.statement(node, node in explicit)
            lines += self.print_results(node) if may_print else []
        return lines

    def print_results(self, node):
        """Now and then, a `print` of what the node has named."""
        values = [] if isinstance(node, Tensor | Callee) else results_of(node)
        if not values or not self.choices(values[0]).chance("is printed", 0.3):
            return []
        return [f'{FOR_REFERENCE}print("got", {self.plain.values(values)})']

    def statement(self, node, is_explicit):
        if isinstance(node, Tensor):
            self.undeclared.append(node)
            return []
        # A temp belongs to its own block, so an assignment deeper inside cannot declare it.
        used = [each for each in self.undeclared if each in used_in([node])]
        self.undeclared = [each for each in self.undeclared if each not in used]
        temp = None if is_explicit else self.temp_declared_by(node, used)
        lines = self.plain.block([each for each in used if each is not temp], mask=None)
        if is_explicit or isinstance(node, Callee):
            self.kinds |= {each: "typed" if each.dtype else "index" for each in results_of(node)}
            return lines + self.plain.node(node)
        if isinstance(node, Line | Reduce):
            return lines + [self.assignment(results_of(node), self.formulas(node))]
        printer = getattr(self, "print_" + type(node).__name__.lower())
        return lines + (printer(node, temp) if temp else printer(node))

    def assignment(self, names, phrases):
        kinds = [each.kind for each in phrases] if len(names) == len(phrases) else ["typed"] * 2
        self.kinds |= zip(names, kinds, strict=False)
        return f"{self.plain.values(names)} = {listed(phrases)}"

    def print_if(self, node):
        c = self.choices(node)
        if node.results and (node.operator or c.chance("is one line", 0.4)):
            return [self.assignment(node.results, self.formulas(node))]
        head = f"if {self.value(node.condition).text} {{"
        then, otherwise = (self.branch(node, block) for block in (node.then, node.otherwise))
        self.kinds |= dict.fromkeys(node.results, "typed")
        if node.results and all(is_op(each, "constant") for each in node.otherwise.lines):
            # The names keep these values where the condition fails.
            return [*otherwise, head, *indented(then), "}"]
        heads = [line for line in otherwise if not line.startswith((" ", "}"))]
        if len(heads) == 1 and heads[0].startswith("if "):
            return [head, *indented(then), "} else " + otherwise[0], *otherwise[1:]]
        return [head, *indented(then), *["} else {", *indented(otherwise)] * bool(otherwise), "}"]

    def branch(self, node, block):
        was_masked, self.is_masked = self.is_masked, True
        lines, values = self.block(block.lines, block.yields), map(self.typed_value, block.yields)
        self.is_masked = was_masked
        return lines + [f"{self.plain.values(node.results)} = {listed(values)}"] * bool(
            node.results
        )

    def start(self, loop, number):
        """A carried value's initial phrase. A number can stay untyped if the loop's body gives it a
        dtype, or if it counts the steps of a `while`."""
        own, init, last = loop.carried[number], self.value(loop.inits[number]), loop.yields[number]
        if loop.test and own is loop.carried[-1]:
            return init._replace(kind="index")
        meets_element = is_op(last.args[1], "load") and not last.args[1].args[0].tensor.entries
        if init.kind == "number" and meets_element and last.op in UPDATES and own.dtype.kind != "c":
            return init._replace(kind="typed")
        return self.typed(init, own.dtype)

    def advance(self, loop):
        """The last line of a loop that carries names."""
        names, [last, *others] = self.plain.values(loop.carried), loop.yields
        is_update = not others and last not in self.kinds and is_op(last, *UPDATES)
        if is_update and last.args[0] is loop.carried[0]:
            return f"{names} {SYMBOLS[last.op]}= {self.value(last.args[1]).text}"
        return f"{names} = {listed(map(self.value, loop.yields))}"

    def print_loop(self, node):
        starts = [self.start(node, number) for number in range(len(node.carried))]
        lines = [self.assignment(node.carried, starts)] if starts else []
        if node.test:
            lines += [f"while {listed(self.phrases(node.test.lines, node.test.yields))} {{"]
        else:
            lines += [f"loop {'reversed ' * node.is_reversed}({self.ranges(node.axes)}) {{"]
        body = self.block(node.lines, node.yields)
        return [*lines, *indented(body + [self.advance(node)] if starts else body), "}"]
