"""Prints nodes as explicit ops. An If becomes a condition on each load and store inside it."""

import re

from combiners import CUSTOM, PLACES
from dtypes import I64
from model import Axis, Expr, Line, Scalar, has_role
from walk import defined_in


def indented(lines):
    return ["  " + line for line in lines]


def identities_of(node):
    if isinstance(node.combiners, str):
        return CUSTOM[node.combiners].identities.split(", ")
    return [{"add": "0", "mul": "1", "min": "inf", "max": "-inf"}[how] for how in node.combiners]


def renamed(lines, local, suffix, replaced):
    """A copy of printed lines, with a suffix on each name in `local` and on the names derived from
    it. Other names are looked up in `replaced`."""
    stems = {each.name for each in local}

    def rename(match):
        return match[0] + suffix if match[1] in stems else replaced.get(match[0], match[0])

    return [re.sub(r"%([a-z]+\d+)\w*", rename, line) for line in lines]


class ExplicitPrinter:
    def __init__(self, source, signature, sliced=None):
        """For a callee, `sliced` are the axes around its call."""
        self.source, self.signature = source, signature
        self.is_callee, self.sliced = sliced is not None, sliced or []

    def type(self, dtype):
        return "T" if dtype == self.source.variable else dtype.name

    def types(self, values):
        return ", ".join(self.type(each.dtype) for each in values)

    def name(self, node):
        # A callee's sizes swap names, so that an inliner which confused them with the caller's
        # would give wrong results.
        if self.is_callee and has_role(node, "extent"):
            return "%" + {"m": "n", "n": "k", "k": "m"}[node.name]
        return "%" + node.name

    def value(self, value):
        return self.name(value) if isinstance(value, Line | Scalar) else str(value).lower()

    def values(self, values):
        return ", ".join(map(self.value, values))

    def index(self, node, is_inner=False):
        if not isinstance(node, Expr):
            return str(node) if isinstance(node, int) else self.name(node)
        if node.op in ("min", "max", "abs", "sum", "factors"):
            return f"{node.op.replace('factors', '')}({', '.join(map(self.index, node.args))})"
        parts = [self.index(arg, is_inner=True) for arg in node.args]
        text = f"not {parts[0]}" if node.op == "not" else f" {node.op} ".join(parts)
        return f"({text})" if is_inner else text

    def tensor_type(self, tensor):
        pack = "broadcast *" if tensor.form == "broadcast_pack" else "*"
        marks = {"pack": pack, "each": "each "}
        dims = self.signature.dims(tensor)
        dims = [marks.get(getattr(dim, "role", ""), "") + self.index(dim) for dim in dims]
        text = f"{self.type(tensor.dtype)}[{', '.join(dims[tensor.is_list :])}]"
        return f"list<{dims[0]}, {text}>" if tensor.is_list else text

    def subscripts(self, access):
        return access.subscripts[len(self.signature.slices.get(access.tensor, [])) :]

    def element(self, access, index):
        parts = list(map(index, self.subscripts(access)))
        item = f"[{parts.pop(0)}]" if access.tensor.is_list else ""
        return f"{self.name(access.tensor)}{item}[{', '.join(parts)}]"

    def ranges(self, axes):
        def one(axis):
            start, end = map(self.index, axis.bounds)
            return f"{start} <= " * (axis.start != 0) + f"{self.name(axis)} < {end}"

        return f"({', '.join(map(one, axes))})"

    def yields(self, values):
        return [f"yield {self.values(values)} : {self.types(values)}"] * bool(values)

    def block(self, nodes, mask):
        """`mask` names the condition that they are under, or is None."""
        return [text for node in nodes for text in self.node(node, mask)]

    def node(self, node, mask=None):
        return getattr(self, "print_" + type(node).__name__.lower())(node, mask)

    def print_line(self, line, mask):
        return [f"{self.name(line)} = {self.operation(line, mask)}"]

    def operation(self, line, mask):
        first, *rest = line.args
        if line.op == "load":
            otherwise = f" else {self.value(rest[0])}" if first.guarded else ""
            element = self.element(first, self.index) + f" if {mask}" * bool(mask)
            return f"load {element}{otherwise} : {self.type(line.dtype)}"
        if line.op in ("test", "eval"):
            return f"{line.op} {self.index(first)}"
        if line.op == "from_index":
            return f"cast {self.index(first)} : index to {self.type(line.dtype)}"
        if line.op in ("cast", "bitcast", "to_index"):
            op, to = (line.op, self.type(line.dtype)) if line.dtype else ("cast", "index")
            return f"{op} {self.value(first)} : {self.type(first.dtype)} to {to}"
        dtype = first.dtype if line.op.startswith(("compare", "is")) else line.dtype
        return f"{line.op} {self.values(line.args)} : {self.type(dtype)}"

    def print_tensor(self, tensor, mask):
        return [f"{self.name(tensor)} = temp {self.tensor_type(tensor)}"]

    def narrowed(self, mask, condition, name):
        """Returns the lines that give a mask under one more condition, and its name."""
        return ([f"{name} = and {mask}, {condition} : i1"], name) if mask else ([], condition)

    def print_if(self, node, mask):
        name, condition = self.name(node), self.value(node.condition)
        lines, holds = self.narrowed(mask, condition, f"{name}_then")
        lines += self.block(node.then.lines, holds)
        if node.otherwise.lines:
            more, fails = self.narrowed(mask, f"{name}_not", f"{name}_else")
            lines += [f"{name}_not = not {condition} : i1", *more]
            lines += self.block(node.otherwise.lines, fails)
        for result, *sides in zip(
            node.results, node.then.yields, node.otherwise.yields, strict=True
        ):
            choice = f"select {condition}, {self.values(sides)} : {self.type(result.dtype)}"
            lines.append(f"{self.name(result)} = {choice}")
        return lines

    def filtered(self, node, mask):
        """Returns the lines of its body, and the mask at the end of them."""
        lines = self.block(node.lines, mask)
        if not node.filter:
            return lines, mask
        more, mask = self.narrowed(
            mask, self.value(node.filter.condition), f"{self.name(node.axes[0])}_kept"
        )
        return lines + more + self.block(node.filter.lines, mask), mask

    def print_reduce(self, node, mask):
        name, types, how = self.name(node.results[0]), self.types(node.yields), node.combiners
        body, terms = self.filtered(node, mask)[0], list(map(self.value, node.yields))
        for i, identity in enumerate(identities_of(node) if node.filter else []):
            dtype, keeps = self.type(node.yields[i].dtype), self.value(node.filter.condition)
            body += [f"{name}_none{i} = constant {identity} : {dtype}"]
            body += [f"{name}_term{i} = select {keeps}, {terms[i]}, {name}_none{i} : {dtype}"]
            terms[i] = f"{name}_term{i}"
        over = f"over {self.ranges(node.axes)}"
        if node.along:
            over = f"along {'reversed ' * node.is_reversed}({self.name(node.along)})"
        custom = CUSTOM[how] if isinstance(how, str) else None
        results = f"{name}_best, {name}_place" if how in PLACES else self.values(node.results)
        combiners = f"from {custom.identities}" if custom else ", ".join(how)
        lines = [f"{results} = reduce {combiners} {over} : {types} {{"]
        lines += indented([*body, f"yield {', '.join(terms)} : {types}"])
        if custom:
            lines += ("} combine " + custom.region.format(*types.split(", "))).split("\n")
        return [*lines, "}"] + self.place_or_none(name) * (how in PLACES)

    def place_or_none(self, name):
        i64 = self.type(I64)
        return [
            f"{name}_never = constant inf : {i64}",
            f"{name}_is_none = compare eq {name}_place, {name}_never : {i64}",
            f"{name}_minus = constant -1 : {i64}",
            f"{name} = select {name}_is_none, {name}_minus, {name}_place : {i64}",
        ]

    def test_of(self, loop, values, suffix, mask):
        """Returns the lines of a `while`'s test on those carried values, and its outcome."""
        lines = [*self.block(loop.test.lines, mask), self.value(*loop.test.yields)]
        replaced = {self.name(a): self.value(b) for a, b in zip(loop.carried, values, strict=True)}
        local = defined_in(loop.test.lines)
        *lines, holds = renamed(lines, local, suffix, replaced)
        return lines, holds

    def print_loop(self, node, mask):
        before, body, yields = [], self.block(node.lines, mask), self.yields(node.yields)
        head = f"iterate {'reversed ' * node.is_reversed}{self.ranges(node.axes)}"
        if node.test:
            before, holds = self.test_of(node, node.inits, "_first", mask)
            more, runs = self.narrowed(mask, holds, f"{self.name(node.carried[0])}_runs")
            again, still = self.test_of(node, node.yields, "_again", mask)
            before, body, head = before + more, body + again, f"iterate while {runs}"
            yields = [f"yield {self.values(node.yields)}, {still} : {self.types(node.yields)}, i1"]
        if node.carried:
            pairs = zip(node.carried, node.inits, strict=True)
            starts = ", ".join(f"{self.name(own)} = {self.value(init)}" for own, init in pairs)
            head += f" from ({starts}) : {self.types(node.carried)}"
            head = f"{self.values(node.carried)} = {head}"
        return [*before, head + " {", *indented(body + yields), "}"]

    def print_for(self, node, mask):
        return [f"for {self.ranges(node.axes)} {{", *indented(self.block(node.lines, mask)), "}"]

    def print_map(self, node, mask):
        def index(each):
            if isinstance(each, Expr):
                return f"({', '.join(map(index, each.args))})"
            return "at " * (isinstance(each, Axis) and each not in node.axes) + self.name(each)

        outputs = ", ".join(self.element(output, index) for output in node.outputs)
        body = self.block(node.lines, mask) + self.yields(node.yields)
        return [f"map {outputs} {{", *indented(body), "}"]

    def tail(self, output, mask):
        dtype = self.type(output.tensor.dtype)
        return f" if {mask}" * bool(mask) + " else skip" * output.guarded + f" : {dtype}"

    def print_store(self, node, mask):
        return [
            f"store {self.value(value)} to {self.element(to, self.index)}{self.tail(to, mask)}"
            for value, to in zip(node.yields, node.outputs, strict=True)
        ]

    def scatter_head(self, node):
        start = "" if node.start is None else f" from {self.value(node.start)}"
        return f"scatter {node.combiner} {self.name(node.output.tensor)}{start} over"

    def print_scatter(self, node, mask):
        body, mask = self.filtered(node, mask)
        at = ", ".join(map(self.index, self.subscripts(node.output)))
        body += [f"put {self.value(node.value)} at [{at}]{self.tail(node.output, mask)}"]
        return [f"{self.scatter_head(node)} {self.ranges(node.axes)} {{", *indented(body), "}"]

    def print_callee(self, node, mask):
        callee = self.source.define_callee(node)

        def tensor(each):
            at = ", ".join(f"at {self.name(axis)}" for axis in callee.slices.get(each, []))
            return self.name(each) + f"[{at}]" * bool(at)

        arguments = list(map(tensor, callee.inputs))
        arguments += [f"{self.name(each)} : index" for each in callee.sizes]
        arguments += [f"{self.name(each)} : {self.type(each.dtype)}" for each in callee.scalars]
        results = ", ".join(map(tensor, callee.results))
        return [f"call @{node.name}({', '.join(arguments)})" + f" -> ({results})" * bool(results)]
