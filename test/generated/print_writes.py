"""Prints maps, stores and scatters as assignments to elements, or as blocks of formulas."""

from model import Axis, For, If, Line, Loop, Map, Reduce, Store, is_op, names_in
from phrase import listed
from print_explicit import indented
from print_expressions import ExpressionPrinter, needs_no_names
from print_indices import is_one_past
from print_operators import SYMBOLS
from walk import used_in, writes

UPDATES = ("add", "sub", "mul", "div")


def factors_of(node):
    return node.args if is_op(node, "factors") else [node]


def as_assignment(node):
    """A `for` of one store, as a Map, if its axes can be declared on the left of `=`."""
    *lines, store = node.lines
    if not (node.axes and isinstance(store, Store)):
        return None
    parts = list(map(factors_of, store.outputs[0].subscripts))
    is_bare = all([each for part in parts for each in part].count(axis) == 1 for axis in node.axes)
    only_computes = all(isinstance(n, Line | Reduce | If | Loop) and not writes(n) for n in lines)
    # A function cannot give the subscripts their values.
    is_loaded = any(isinstance(each, Line) for each in names_in(store.outputs))
    fits = not is_loaded or needs_no_names(lines, [store.yields, store.outputs])
    is_possible = is_bare and only_computes and fits
    return Map(node.axes, lines, store.yields, store.outputs) if is_possible else None


def has_known_length(axis):
    """Whether a temp that is declared with its range is as long as its extent."""
    last = axis.end.args[0] if is_one_past(axis.end) else None
    is_triangle = isinstance(last, Axis) and last.is_whole and last.extent == axis.extent
    return axis.end is None or is_triangle


class WritePrinter(ExpressionPrinter):
    def temp_declared_by(self, node, temps):
        """Which of those temps the node is to declare, by writing it."""
        node = as_assignment(node) if isinstance(node, For) else node
        if not isinstance(node, Map) or (first := node.outputs[0]).tensor not in temps:
            return None
        is_whole = first.subscripts == node.axes and all(map(has_known_length, node.axes))
        is_possible = is_whole and not first.guarded and first.tensor not in used_in(node.lines)
        return first.tensor if is_possible and self.choices(first.tensor).below("how", 4) else None

    def targets(self, node, temp):
        """The left side of an assignment. A new axis is written with its range where it first
        occurs, unless it runs over the whole dimension. Under `else skip`, an axis may have another
        extent than the dimension that it indexes."""
        own = getattr(node, "axes", [])
        new = own[:]
        first = node.outputs[0]
        spanning = [
            each
            for dim, subscript in zip(first.tensor.dims, first.subscripts, strict=False)
            for extent, each in zip(factors_of(dim), factors_of(subscript), strict=False)
            if each in own and each.is_whole and each.extent == extent
        ]

        def index(each):
            if is_op(each, "factors"):
                return f"({', '.join(map(index, each.args))})"
            if each in new:
                new.remove(each)
                if temp or not each.is_whole or first.guarded and each not in spanning:
                    return self.range(each)
            is_outer = isinstance(each, Axis) and each not in own
            return "at " * (is_outer and self.choices(each).chance("at", 0.3)) + self.subscript(
                each
            )

        return ", ".join(self.plain.element(output, index) for output in node.outputs)

    def write(self, node, nodes, temp=None):
        """An assignment to elements. `nodes` are those that run for each value of its new axes."""
        self.note(nodes)
        left, yields, symbol = self.targets(node, temp), node.yields, ""
        if len(nodes) > 1 and yields == nodes[-1:] and is_op(yields[0], *UPDATES):
            old, more = yields[0].args
            if old is nodes[-2] and is_op(old, "load") and old.args[0] is node.outputs[0]:
                symbol, yields, nodes = SYMBOLS[yields[0].op], [more], nodes[:-2]
        phrases = (self.typed_phrases if temp else self.phrases)(nodes, yields)
        return [f"{left} {symbol}= {listed(phrases)}{' else skip' * node.outputs[0].guarded}"]

    def print_store(self, node):
        return self.write(node, [])

    def print_map(self, node, temp=None):
        share = 0.8 if needs_no_names(node.lines, node.yields) else 0.15
        if self.choices(node.outputs[0].tensor).chance("is one line", share):
            return self.write(node, node.lines, temp)
        body = self.block(node.lines, node.yields)
        body += [f"yield {listed(map(self.typed_value if temp else self.value, node.yields))}"]
        return [f"map {self.targets(node, temp)} {{", *indented(body), "}"]

    def print_for(self, node, temp=None):
        if not node.axes:
            return self.block(node.lines, is_outermost=True)
        short = as_assignment(node)
        if short and (temp or self.choices(node.axes[0]).chance("is one line", 0.75)):
            return self.write(short, short.lines, temp)
        body = self.block(node.lines, may_print=True)
        return [f"for ({self.ranges(node.axes)}) {{", *indented(body), "}"]

    def print_scatter(self, node):
        kept, keeps = (node.filter.lines, [node.filter.condition]) if node.filter else ([], [])
        ends, skip = [node.value, node.output], " else skip" * node.output.guarded
        is_short = node.combiner in ("set", "add", "mul") and node.start is None
        is_short &= needs_no_names(node.lines + kept, ends + keeps)
        if is_short and self.choices(node.axes[0]).chance("is one line", 0.9):
            return [self.short_scatter(node) + skip]
        # What `put` uses from before its condition gets a name, so that it stays unguarded.
        body = self.block(node.lines, keeps + (ends + used_in(kept)) * (1 + len(keeps)))
        [term] = self.phrases(kept, [node.value])
        at = ", ".join(map(self.subscript, self.plain.subscripts(node.output)))
        condition = "".join(f" if {self.value(each).as_condition()}" for each in keeps)
        body += [f"put {term.text} at [{at}]{condition}{skip}"]
        head = f"{self.plain.scatter_head(node)} ({self.ranges(node.axes)})"
        return [head + " {", *indented(body), "}"]

    def short_scatter(self, node):
        symbol, value = SYMBOLS.get(node.combiner, ""), node.value
        if symbol == "+" and is_op(value, "neg") and value not in self.kinds:
            symbol, [value] = "-", value.args
        term, keeps = self.terms(node, [value])
        return f"{self.element(node.output)} {symbol}= {term} for {self.ranges(node.axes)}{keeps}"
