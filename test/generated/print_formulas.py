"""Prints blocks and statements as formulas. In the mixed style, some stay explicit ops."""

from collections import Counter

from model import (
    Axis,
    Callee,
    For,
    If,
    Line,
    Loop,
    Map,
    Reduce,
    Store,
    Tensor,
    is_op,
    names_in,
)
from phrase import listed
from print_explicit import indented
from print_expressions import ExpressionPrinter, is_one_formula, needs_no_names
from print_operators import SYMBOLS
from walk import (
    accesses_in,
    has_dependent_ranges,
    inputs_of,
    nodes_in,
    outputs_of,
    results_of,
    used_in,
)


def writes(node):
    return any(map(outputs_of, nodes_in([node])))


def can_be_explicit(node):
    has_table = any(access.tensor.entries for access in accesses_in([node]))
    return not has_table and not any(map(has_dependent_ranges, nodes_in([node])))


def has_known_length(axis):
    """Whether a temp that is declared with its range is as long as its extent."""
    last = axis.end.args[0] if is_op(axis.end, "+") and axis.end.args[1] == 1 else None
    return (
        axis.end is None or isinstance(last, Axis) and last.is_whole and last.extent == axis.extent
    )


class FormulaPrinter(ExpressionPrinter):
    def __init__(self, plain):
        super().__init__(plain)
        self.undeclared = []  # temps, which the assignment that first writes them may declare
        self.needs_formulas = False  # under an `if`, and directly in the op's body

    def is_explicit(self, node):
        if self.source.style != "mixed" or not can_be_explicit(node):
            return self.source.style == "explicit"
        has_statements = any(not isinstance(n, Line | Reduce | If) for n in nodes_in([node]))
        if self.needs_formulas and (has_statements or self.needs_formulas == "always"):
            return False
        named = [*results_of(node), *getattr(node, "axes", []), *names_in(outputs_of(node)), node]
        return hasattr(named[0], "name") and self.choices(named[0]).chance("is explicit", 0.3)

    def within(self, needs_formulas, nodes, ends=()):
        outer, self.needs_formulas = self.needs_formulas, needs_formulas
        lines = self.block(nodes, ends)
        self.needs_formulas = outer
        return lines

    def inner(self, nodes, ends=(), is_masked=False):
        return self.within(is_masked or self.needs_formulas is True, nodes, ends)

    def block(self, nodes, ends=()):
        """`ends` are what its last line uses. A value that is used once may get no name."""
        self.note(nodes)
        explicit = [node for node in nodes if self.is_explicit(node)]
        uses, lines = Counter(used_in(nodes) + names_in(ends)), []
        for number, node in enumerate(nodes):
            if is_one_formula(node) and node not in explicit:
                [result] = results_of(node)
                is_near = result in self.next_inputs(nodes[number + 1 :], explicit, ends)
                if (
                    uses[result] == 1
                    and is_near
                    and not self.choices(result).chance("is named", 0.15)
                ):
                    continue
            lines += self.statement(node, node in explicit)
        return lines

    def next_inputs(self, nodes, explicit, ends):
        """What those nodes take as formulas, before any of them has written."""
        inputs = []
        for node in nodes:
            inputs += [] if node in explicit or has_dependent_ranges(node) else inputs_of(node)
            if writes(node):
                return inputs
        return inputs + names_in(ends)

    def statement(self, node, is_explicit):
        if isinstance(node, Tensor):
            self.undeclared.append(node)
            return []
        # A temp is declared in its own block, so an assignment deeper inside cannot do that.
        used = [each for each in self.undeclared if each in used_in([node])]
        self.undeclared = [each for each in self.undeclared if each not in used]
        own = None if is_explicit else self.temp_declared_by(node, used)
        lines = [text for each in used if each is not own for text in self.plain.node(each)]
        if is_explicit or isinstance(node, Callee):
            self.kinds |= {each: "typed" if each.dtype else "index" for each in results_of(node)}
            return lines + self.plain.node(node)
        if isinstance(node, Map | For):
            return lines + (self.map if isinstance(node, Map) else self.rows)(node, own)
        if isinstance(node, Line | Reduce):
            return lines + [self.assignment(results_of(node), self.formulas(node))]
        return lines + getattr(self, "print_" + type(node).__name__.lower())(node)

    def assignment(self, names, phrases):
        kinds = [each.kind for each in phrases] if len(names) == len(phrases) else ["typed"] * 2
        self.kinds |= zip(names, kinds, strict=False)
        return f"{self.plain.values(names)} = {listed(phrases)}"

    def as_assignment(self, node):
        """A `for` of one store, as a Map, if its axes can be declared on the left of `=`."""
        if not (node.axes and isinstance(store := node.lines[-1], Store)):
            return None
        flat = [
            p for s in store.outputs[0].subscripts for p in (s.args if is_op(s, "factors") else [s])
        ]
        is_plain = all(flat.count(axis) == 1 for axis in node.axes) and all(
            isinstance(each, Line | Reduce | If | Loop) and not writes(each)
            for each in node.lines[:-1]
        )
        is_plain &= not any(
            isinstance(each, Line) for each in names_in(store.outputs)
        ) or needs_no_names(node.lines[:-1], [store.yields, store.outputs])
        return Map(node.axes, node.lines[:-1], store.yields, store.outputs) if is_plain else None

    def temp_declared_by(self, node, temps):
        node = self.as_assignment(node) if isinstance(node, For) else node
        if not isinstance(node, Map) or (first := node.outputs[0]).tensor not in temps:
            return None
        is_whole = first.subscripts == node.axes and all(map(has_known_length, node.axes))
        is_read = first.tensor in used_in(node.lines) or first.guarded
        return (
            first.tensor
            if is_whole and not is_read and self.choices(first.tensor).below("how", 3)
            else None
        )

    def targets(self, node, temp):
        """The first subscript that is a new axis has its range, unless the dimension tells that."""
        new = list(getattr(node, "axes", []))

        def index(each, output):
            if is_op(each, "factors"):
                return f"({', '.join(index(part, output) for part in each.args)})"
            if each in new:
                new.remove(each)
                if output.tensor is temp or not each.is_whole:
                    return self.range(each)
            is_outer = isinstance(each, Axis) and each not in getattr(node, "axes", [])
            return (
                "at " * (is_outer and self.choices(each).chance("at", 0.3))
                + self.index(each, True).text
            )

        return ", ".join(self.plain.element(o, lambda each: index(each, o)) for o in node.outputs)

    def update(self, value, output, nodes):
        """For `%y[%i] = %y[%i] + v`, the operator and `v`."""
        if (
            value in self.kinds
            or not is_op(value, "add", "sub", "mul", "div")
            or value not in nodes[-1:]
        ):
            return None
        old, more = value.args
        is_own = is_op(old, "load") and old.args[0] is output and old in nodes[-2:]
        return (SYMBOLS[value.op], more) if is_own else None

    def write(self, node, nodes, temp=None):
        """An assignment to elements. `nodes` are those that run for each value of its new axes."""
        self.note(nodes)
        left, yields, symbol = self.targets(node, temp), node.yields, ""
        if len(yields) == 1 and (update := self.update(yields[0], node.outputs[0], nodes)):
            symbol, yields, nodes = update[0], [update[1]], nodes[:-2]
        phrases = (self.typed_phrases if temp else self.phrases)(nodes, yields)
        return [f"{left} {symbol}= {listed(phrases)}{' else skip' * node.outputs[0].guarded}"]

    def print_store(self, node):
        return self.write(node, [])

    def map(self, node, temp):
        c = self.choices(node.outputs[0].tensor)
        if c.chance("is one line", 0.8 if needs_no_names(node.lines, node.yields) else 0.15):
            return self.write(node, node.lines, temp)
        body, values = self.inner(node.lines, node.yields), list(map(self.value, node.yields))
        values[0] = self.typed(values[0], node.yields[0].dtype) if temp else values[0]
        return [
            f"map {self.targets(node, temp)} {{",
            *indented([*body, f"yield {listed(values)}"]),
            "}",
        ]

    def rows(self, node, temp):
        if not node.axes:
            return self.within("always", node.lines)
        short = self.as_assignment(node)
        if short and (temp or self.choices(node.axes[0]).chance("is one line", 0.75)):
            return self.write(short, short.lines, temp)
        return [f"for ({self.ranges(node.axes)}) {{", *indented(self.inner(node.lines)), "}"]

    def print_if(self, node):
        if node.results and (node.operator or self.choices(node).chance("is one line", 0.4)):
            return [self.assignment(node.results, self.formulas(node))]
        lines = [f"if {self.value(node.condition).text} {{"]
        then, otherwise = (self.branch(node, block) for block in (node.then, node.otherwise))
        self.kinds |= dict.fromkeys(node.results, "typed")
        heads = [line for line in otherwise if not line.startswith((" ", "}"))]
        if len(heads) == 1 and heads[0].startswith("if "):
            return [*lines, *indented(then), "} else " + otherwise[0], *otherwise[1:]]
        return lines + indented(then) + ["} else {", *indented(otherwise)] * bool(otherwise) + ["}"]

    def branch(self, node, block):
        lines = self.inner(block.lines, block.yields, is_masked=True)
        values = [self.typed(self.value(each), each.dtype) for each in block.yields]
        return lines + [f"{self.plain.values(node.results)} = {listed(values)}"] * bool(values)

    def start(self, loop, number):
        """A number needs no dtype if the block gives it one, or if it counts a `while`'s steps."""
        own, init, last = loop.carried[number], self.value(loop.inits[number]), loop.yields[number]
        if loop.test and number == len(loop.carried) - 1:
            return init._replace(kind="index")
        other = last.args[1]
        is_given = (
            isinstance(other, Line) and other.op == "load" and not other.args[0].tensor.entries
        )
        is_simple = is_given and last.op in ("add", "sub", "mul") and own.dtype.kind in "iuf"
        return (
            init._replace(kind="typed")
            if is_simple and init.kind == "number"
            else self.typed(init, own.dtype)
        )

    def print_loop(self, node):
        starts = [self.start(node, number) for number in range(len(node.carried))]
        lines = [self.assignment(node.carried, starts)] if starts else []
        if node.test:
            lines += [f"while {listed(self.phrases(node.test.lines, node.test.yields))} {{"]
        else:
            lines += [f"loop {'reversed ' * node.is_reversed}({self.ranges(node.axes)}) {{"]
        body, values = self.inner(node.lines, node.yields), listed(map(self.value, node.yields))
        if len(starts) == 1 and is_op(last := node.yields[0], "add", "sub", "mul", "div"):
            if last not in self.kinds and last.args[0] is node.carried[0]:
                body += [
                    f"{self.plain.values(node.carried)} {SYMBOLS[last.op]}= {self.value(last.args[1]).text}"
                ]
                values = ""
        body += [f"{self.plain.values(node.carried)} = {values}"] * bool(values)
        return [*lines, *indented(body), "}"]

    def print_scatter(self, node):
        output, kept, skip = (
            node.output,
            node.filter.lines if node.filter else [],
            " else skip" * node.output.guarded,
        )
        symbol = {"set": "", "add": "+", "mul": "*"}.get(node.combiner)
        c, ranges = self.choices(node.axes[0]), self.ranges(node.axes)
        ends = [node.filter.condition] if node.filter else [node.value, output]
        if (
            symbol is not None
            and node.start is None
            and needs_no_names(node.lines + kept, [ends, node.value, output])
            and c.chance("is one line", 0.8)
        ):
            [term], keeps = self.terms(node, [node.value])
            return [f"{self.element(output)} {symbol}= {term.text} for {ranges}{keeps}{skip}"]
        body = self.inner(
            node.lines,
            ends + (names_in([output, node.value]) + used_in(kept)) * 2 * bool(node.filter),
        )
        [term] = self.phrases(kept, [node.value])
        at = listed(self.index(each, True) for each in self.plain.subscripts(output))
        keeps = f" if {self.value(node.filter.condition).as_condition()}" if node.filter else ""
        body += [f"put {term.text} at [{at}]{keeps}{skip}"]
        return [f"{self.plain.scatter_head(node)} ({ranges}) {{", *indented(body), "}"]
