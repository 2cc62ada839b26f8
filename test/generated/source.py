"""Prints an op as a source file: its def, the defs that it calls, and its functions."""

import numpy as np
from model import LEAST_WIDTH, Listing, Scalar, Tensor, is_width
from print_explicit import ExplicitPrinter, indented
from print_formulas import FormulaPrinter
from signature import Signature, callees_of


def table_text(printer, table):
    def rows(items):
        return f"[{', '.join(map(rows, items))}]" if isinstance(items, list) else str(items)

    entries = np.array(table.entries, object).reshape(table.dims).tolist()
    return f"{printer.name(table)} = {rows(entries)}"


def parameter_text(printer, parameter):
    if isinstance(parameter, Scalar):
        return f"{printer.name(parameter)}: {printer.type(parameter.dtype)}"
    if isinstance(parameter, Tensor):
        words = {printer.signature.kinds[parameter], parameter.form}
        words &= {"inout", "optional", "broadcast"}
        return f"{printer.name(parameter)}: {' '.join([*words, printer.tensor_type(parameter)])}"
    if isinstance(parameter, Listing):
        tensor = parameter.tensor
        viewed = tensor.dims[1] if tensor.form == "axes" else tensor
        return f"{printer.name(tensor)}_axes: {tensor.form}<{printer.name(viewed)}>"
    if parameter.role == "widths":
        return f"{printer.name(parameter)}: index<{printer.name(parameter.pack)}>"
    if parameter.role == "each":
        return f"%sizes: list<%length, each %{parameter.name}>"
    return f"{printer.name(parameter)}: index"


class Source:
    def __init__(self, choices, op):
        self.choices, self.style = choices, op.style
        self.is_tight = choices.chance("has no spaces", 0.25)
        self.definitions = {}
        signatures = [Signature.of_op(op), *map(Signature.of_callee, callees_of(op))]
        decides = all(
            any(each.dtype == op.variable and each.form != "optional" for each in group.inputs)
            for group in signatures
        )
        self.variable = op.variable if decides else None

    def define_function(self, name, text):
        name = f"@{name or f'h{len(self.definitions)}'}"
        self.definitions[name] = f"opsmith.func {name}{text}\n"
        return name

    def define_callee(self, callee):
        signature, name = Signature.of_callee(callee), f"@{callee.name}"
        printer = ExplicitPrinter(self, signature, callee.output.subscripts)
        self.definitions[name] = self.definition(f"private {name}", printer, [callee.statement])
        return signature

    def body(self, printer, statements):
        kinds = printer.signature.kinds
        temps = [each for each in kinds if kinds[each] == "temp"]
        if self.style == "explicit":
            return printer.block(temps + statements, mask=None)
        tables = [table_text(printer, each) for each in kinds if kinds[each] == "table"]
        return tables + FormulaPrinter(printer).block(temps + statements)

    def definition(self, name, printer, statements, clauses=()):
        signature = printer.signature
        variable = f"<T: [{self.variable.name}]>" if self.variable else ""
        parameters, results = (
            ", ".join(parameter_text(printer, each) for each in group)
            for group in (signature.parameters, signature.results)
        )
        lines = [f"opsmith.def {name}{variable}({parameters})"]
        lines += [f"    -> ({results})"] * bool(results)
        for size in signature.lets:
            lines += [f"    let %{size.name} = {printer.index(size.formula)}"]
            lines += [f'    require %{size.name} >= 0, "{size.name} is {{{size.name}}}"']
        for size in filter(is_width, signature.sizes):
            lines += [f'    require each %{size.name} >= {LEAST_WIDTH}, "it is {{{size.name}}}"']
        for pack in signature.derived_packs:
            lines += [f"    let *%{pack.name} = {printer.index(pack.formula)}"]
        lines += [f"    {clause}" for clause in clauses]
        body = indented(self.body(printer, statements))
        return "\n".join([*lines[:-1], lines[-1] + " {", *body, "}\n"])


def specialization(c, op):
    """No clause, or one that marks up to two sizes, and lists values for a compiled library."""
    plain = [size for size in op.sizes if size.role in ("extent", "offset", "step")]
    if not plain or not c.chance("is specialized", 0.15):
        return []
    marked = c.shuffled("marked", plain)[: 1 + c.below("count", 2)]
    values = ", ".join(str(c["values"].pick(i, [3, 1, 2, 4, 0, 8])) for i in range(len(marked)))
    listed = f"[{values}]" if len(marked) > 1 else values
    return [f"specialize {', '.join(f'%{size.name}' for size in marked)} for {listed}"]


def source_of(c, op):
    """The op is called `f`. `c` chooses among the spellings of its style."""
    source = Source(c, op)
    printer = ExplicitPrinter(source, Signature.of_op(op))
    first = source.definition("@f", printer, op.statements, specialization(c["specialize"], op))
    return "\n".join([first, *source.definitions.values()])
