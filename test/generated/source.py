"""Prints an op in the dialect."""

from functools import lru_cache

from model import (
    Expr,
    For,
    Line,
    Map,
    Reduce,
    Scalar,
    Size,
    Tensor,
    find,
    has_role,
    is_op,
    loaded,
    written,
)

ARGMAX = """\
}} combine (%{0}a, %{0}p), (%{0}b, %{0}q) {{
  %{0}above = compare gt %{0}a, %{0}b : {1}
  %{0}level = compare eq %{0}a, %{0}b : {1}
  %{0}earlier = compare lt %{0}p, %{0}q : {2}
  %{0}wins = select %{0}level, %{0}earlier, %{0}above : i1
  %{0}value = select %{0}wins, %{0}a, %{0}b : {1}
  %{0}place = select %{0}wins, %{0}p, %{0}q : {2}
  yield %{0}value, %{0}place : {1}, {2}"""


def packs_of(tensor):
    return [dim for dim in tensor.dims if has_role(dim, "pack")]


class Signature:
    """What a def takes. A size that no input gives is a parameter."""

    def __init__(self, root, kind_of, has_lets):
        tensors = find(root, Tensor)
        self.kinds = {tensor: kind_of(tensor) for tensor in tensors}
        inputs = [each for each in tensors if self.kinds[each] in ("input", "inout")]
        self.inputs = sorted(inputs, key=lambda each: len(packs_of(each)))
        self.results = [each for each in tensors if self.kinds[each] == "result"]
        sizes = find(root, Size)
        self.lets = [size for size in sizes if size.role == "let" and has_lets]
        deciding = [each for each in inputs if each.form in ("plain", "broadcast_pack")]
        given = [dim for each in deciding for dim in each.dims]
        given += [
            dim.args[0]
            for dim in given
            if is_op(dim, "factors") and isinstance(dim.args[1], int) and dim.args[1] > 0
        ]
        if any(size.role == "each" for size in sizes):
            given += [size for size in sizes if size.role == "length"]
        self.sizes = [s for s in sizes if s.role != "pack" and s not in given + self.lets]
        known = [pack for each in inputs if len(packs_of(each)) == 1 for pack in packs_of(each)]
        self.unknown_packs = [size for size in sizes if size.role == "pack" and size not in known]
        self.scalars = find(root, Scalar)
        self.parameters = self.inputs + self.sizes + self.scalars

    @staticmethod
    @lru_cache(1)
    def of_op(op):
        return Signature([op.statements, op.witnesses], lambda tensor: tensor.kind, has_lets=True)

    @staticmethod
    def of_callee(statement):
        def kind_of(tensor):
            if tensor.kind == "private":
                return tensor.kind
            if tensor not in written(statement):
                return "input"
            updates = getattr(statement, "start", 0) is None or tensor in loaded(statement)
            return "inout" if updates else "result"

        return Signature(statement, kind_of, has_lets=False)


class Printer:
    def __init__(self, variable, renames=False):
        self.variable, self.renames = variable, renames

    def type(self, dtype):
        return "T" if dtype == self.variable else dtype.name

    def index(self, node, is_inner=False):
        # A callee's sizes take each other's names, which shows it if the inliner confuses them.
        if self.renames and has_role(node, "extent"):
            return "%" + {"m": "n", "n": "k", "k": "m"}[node.name]
        if not isinstance(node, Expr):
            return str(node) if isinstance(node, int) else "%" + node.name
        if node.op in ("min", "max", "abs", "sum", "factors"):
            return f"{node.op.replace('factors', '')}({self.indices(node.args)})"
        parts = [self.index(arg, is_inner=True) for arg in node.args]
        text = f"not {parts[0]}" if node.op == "not" else f" {node.op} ".join(parts)
        return f"({text})" if is_inner else text

    def indices(self, nodes):
        return ", ".join(map(self.index, nodes))

    def tensor_type(self, tensor):
        pack = "broadcast *" if tensor.form == "broadcast_pack" else "*"
        marks = {"pack": pack, "each": "each "}
        dims = [marks.get(getattr(d, "role", ""), "") + self.index(d) for d in tensor.dims]
        text = f"{self.type(tensor.dtype)}[{', '.join(dims[tensor.is_list :])}]"
        return f"list<{dims[0]}, {text}>" if tensor.is_list else text

    def access(self, access, at=()):
        parts = ["at " * (each in at) + self.index(each) for each in access.subscripts]
        item = f"[{parts.pop(0)}]" if access.tensor.is_list else ""
        return f"%{access.tensor.name}{item}[{', '.join(parts)}]"

    def ranges(self, axes):
        return f"({', '.join(f'%{axis.name} < {self.index(axis.extent)}' for axis in axes)})"

    def value(self, value):
        return "%" + value.name if isinstance(value, Line | Scalar) else str(value).lower()

    def types(self, values):
        return ", ".join(self.type(each.dtype) for each in values)

    def yields(self, values):
        return f"yield {', '.join(map(self.value, values))} : {self.types(values)}"

    def line(self, line):
        first, *rest = line.args
        if line.op == "load":
            otherwise = f" else {self.value(rest[0])}" if first.guarded else ""
            return f"load {self.access(first)}{otherwise} : {self.type(line.dtype)}"
        if line.op in ("test", "eval"):
            return f"{line.op} {self.index(first)}"
        if line.op == "from_index":
            return f"cast {self.index(first)} : index to {self.type(line.dtype)}"
        if line.op in ("cast", "to_index"):
            to = self.type(line.dtype) if line.dtype else "index"
            return f"cast {self.value(first)} : {self.type(first.dtype)} to {to}"
        dtype = first.dtype if line.op.startswith("compare") else line.dtype
        return f"{line.op} {', '.join(map(self.value, line.args))} : {self.type(dtype)}"

    def block(self, lines, last=None, at=()):
        texts = [text for line in lines for text in self.statement(line, at)]
        return ["  " + text for text in texts + [last] * bool(last)]

    def statement(self, node, at=()):
        if isinstance(node, Line):
            return [f"%{node.name} = {self.line(node)}"]
        if isinstance(node, Tensor):
            return [f"%{node.name} = temp {self.tensor_type(node)}"]
        if isinstance(node, For):
            return [f"for {self.ranges(node.axes)} {{", *self.block(node.lines, at=node.axes), "}"]
        if isinstance(node, Map):
            outputs = ", ".join(self.access(output, at) for output in node.outputs)
            return [f"map {outputs} {{", *self.block(node.lines, self.yields(node.yields)), "}"]
        if isinstance(node, Reduce):
            names, types = ", ".join(map(self.value, node.results)), self.types(node.results)
            how = ", ".join(node.combiners) or "from -inf, inf"
            region = ARGMAX.format(node.results[0].name, *(types + ", ").split(", "))
            return [
                f"{names} = reduce {how} over {self.ranges(node.axes)} : {types} {{",
                *self.block(node.lines, self.yields(node.yields)),
                *([] if node.combiners else region.split("\n")),
                "}",
            ]
        start = "" if node.start is None else f" from {self.value(node.start)}"
        put = f"put {self.value(node.value)} at [{self.indices(node.output.subscripts)}]"
        put += f"{' else skip' * node.output.guarded} : {self.type(node.value.dtype)}"
        head = f"scatter {node.combiner} %{node.output.tensor.name}{start}"
        return [f"{head} over {self.ranges(node.axes)} {{", *self.block(node.lines, put), "}"]

    def parameter(self, parameter, signature):
        if isinstance(parameter, Scalar):
            return f"%{parameter.name}: {self.type(parameter.dtype)}"
        if isinstance(parameter, Tensor):
            words = {signature.kinds[parameter], parameter.form} & {
                "inout",
                "optional",
                "broadcast",
            }
            return f"%{parameter.name}: {' '.join([*words, self.tensor_type(parameter)])}"
        if parameter.role == "each":
            return f"%sizes: list<%length, each %{parameter.name}>"
        return f"{self.index(parameter)}: index"

    def definition(self, name, signature, body):
        variable = f"<T: [{self.variable.name}]>" if self.variable else ""
        parameters, results = (
            ", ".join(self.parameter(each, signature) for each in group)
            for group in (signature.parameters, signature.results)
        )
        lines = [f"opsmith.def {name}{variable}({parameters})"]
        lines += [f"    -> ({results})"] * bool(results)
        for size in signature.lets:
            lines += [f"    let %{size.name} = {self.index(size.formula)}"]
            lines += [f'    require %{size.name} >= 0, "{size.name} is {{{size.name}}}"']
        return "\n".join(lines) + " {\n" + "\n".join(body) + "\n}\n"


def source_of(op):
    """The op is called `f`."""
    signature, callees = Signature.of_op(op), []
    decides = all(
        any(each.dtype == op.variable and each.form != "optional" for each in group.inputs)
        for group in [signature, *map(Signature.of_callee, op.called)]
    )
    printer = Printer(op.variable if decides else None)
    body = printer.block([each for each in signature.kinds if each.kind == "temp"])
    for number, statement in enumerate(op.statements):
        if statement not in op.called:
            body += printer.block([statement])
            continue
        callee, inner = Signature.of_callee(statement), Printer(printer.variable, renames=True)
        callees.append(inner.definition(f"private @g{number}", callee, inner.block([statement])))
        arguments = [f"%{each.name}" for each in callee.inputs]
        arguments += [f"%{each.name} : index" for each in callee.sizes]
        arguments += [f"%{each.name} : {printer.type(each.dtype)}" for each in callee.scalars]
        results = ", ".join(f"%{each.name}" for each in callee.results)
        body += [f"  call @g{number}({', '.join(arguments)})" + f" -> ({results})" * bool(results)]
    return "\n".join([printer.definition("@f", signature, body), *callees])
