"""Random statements. A method returns lines, and adds the names that they define to its scope."""

from dataclasses import replace

from random_ops.expressions import ROOMY, Expressions
from random_ops.scopes import Index, Tensor

STARTS = {
    "sum": ["0", "0", "T(0)", "1"],
    "max": ["T(-9)", "0", "-inf"],
    "min": ["T(9)", "0", "inf"],
    "count": ["0"],
    "sign": ["1"],
    "any": ["False"],
    "all": ["True"],
    "last": ["0", "T(1)"],
}


def under(header, lines):
    return [header, *(f"    {line}" for line in lines)]


def nested(headers, lines):
    return under(headers[0], nested(headers[1:], lines)) if headers else lines


class Statements(Expressions):
    def __init__(self, rng):
        super().__init__(rng)
        self.budget = 0  # how many more statements to make; at 0, each block gets just one

    def open_loops(self, scope, dims, **options):
        """Returns the headers of nested loops over `dims`, and the scope inside them."""
        headers = []
        for dim in dims:
            index, values = self.loop(scope, dim, **options)
            scope = scope.inner(index, loops=1)
            headers.append(f"for {index.name} in {values}:")
        return headers, scope

    def block(self, scope):
        lines = []
        while self.budget > 0 and self.chance(0.45):
            lines += self.statement(scope)
        return lines + self.effect(scope)

    def statement(self, scope):
        self.budget -= 1
        options = {self.effect: 4, self.define: 1.5, self.branch: 1.5 * (scope.depth < 4)}
        if scope.loops < 3 and scope.depth < 4:
            options |= {self.nest: 2, self.accumulate: 3, self.search: 0.8, self.temp: 1.5}
            options |= {self.comprehension: 0.5, self.compact: 0.4, self.repeat: 0.5}
            options |= {self.over_elements: 0.4, self.fill_row: 0.3}
        if scope.loops:
            options[self.leave] = 3 * self.wildness
        return self.rng.choices([*options], [*options.values()])[0](scope)

    def effect(self, scope):
        """A statement that writes to a tensor or a running value, so that its block is not dead."""
        if scope.running and self.chance(0.6):
            return self.combine(scope, *self.pick(*scope.running))
        targets = scope.targets
        if not targets:
            headers, inner = self.open_loops(scope, ["batch"])
            return nested(headers, self.effect(inner))
        return self.store(scope, self.pick(*targets))

    def store(self, scope, tensor):
        missing = [dim for dim in tensor.dims if not scope.over(dim)]
        if missing and scope.loops < 3 and self.chance(0.6):
            headers, inner = self.open_loops(scope, [self.pick(*missing)])
            return nested(headers, self.store(inner, tensor))
        target, other = self.element(scope, tensor), self.element(scope, tensor)
        if self.is_wild(0.15):
            return [f"{target}, {other} = {other}, {target}"]
        if self.chance(0.15):
            return [f"{target} = {other} {self.pick('+', '-')} {self.number(scope, 1)}"]
        return self.combine(scope, target, self.pick(*["last", "sum"] * 3, "max", "min", "count"))

    def combine(self, scope, a, kind):
        """One of the ways to combine a term into `a`, or a near miss of one."""
        if self.is_wild(0.2) and kind not in ("any", "all"):
            kind = self.pick("sum", "max", "min", "last")
        v, test = self.number(scope, self.pick(0, 1, 1, 2)), self.condition(scope)
        if kind == "sum":
            forms = [f"{a} += {v}"] * 4 + [f"{a} -= {v}", f"{a} = {v} + {a}"]
            forms += [
                f"{a} = {a} - {v} + {self.atom(scope)}",
                f"{a} = {a} + {v} if {test} else {a}",
            ]
            misses = [f"{a} = {v} - {a}", f"{a} = {a} + {v} if {test} else 0", f"{a} += {a} % 2"]
        elif kind in ("max", "min"):
            beats, loses = "><" if kind == "max" else "<>"
            forms = [f"{a} = {kind}({a}, {v})", f"{a} = {kind}({v}, {a})"]
            forms += [f"{a} = {kind}imum({a}, {v})", f"{a} = {v} if {v} {beats} {a} else {a}"]
            forms += [f"if {v} {beats}{self.pick('', '=')} {a}:\n    {a} = {v}"]
            forms += [f"if {a} {loses} {v}:\n    {a} = {v}"]
            misses = [f"{a} = {a} if {a} {beats} {v} else {v}", f"{a} = {kind}({a}, {v}) + 1"]
            misses += [f"if not {v} {loses} {a}:\n    {a} = {v}"]
            misses += [f"if {v} {beats} {a}:\n    {a} = {self.atom(scope)}"]
        elif kind == "count":
            forms = [f"{a} += 1", f"if {test}:\n    {a} += 1", f"{a} += int({test})"]
            misses = [f"if {a} < 3:\n    {a} += 1"]
        elif kind == "sign":
            forms, misses = [f"{a} *= -1 if {test} else 1"], [f"{a} = -{a}"]
        elif kind in ("any", "all"):
            word, value = ("or", True) if kind == "any" else ("and", False)
            forms = [f"{a} = {a} {word} ({test})", f"if {test}:\n    {a} = {value}"]
            misses = [f"{a} = {a} != ({test})", f"{a} = not {a} {word} ({test})"]
        else:
            forms, misses = [f"{a} = {v}"], [f"if {test}:\n    {a} = {v}"]
        return self.pick(*misses if self.is_wild(0.7) else forms).split("\n")

    def define(self, scope):
        if scope.axes and self.chance(0.2):
            name, dim = self.fresh("p"), self.dim()
            line = f"{name} = {self.loaded_index(scope, dim)}"
            scope.indices.append(Index(name, dim, is_axis=False))
            return [line]
        value = self.number(scope)
        if scope.numbers and self.is_wild():
            return [f"{self.pick(*scope.numbers)} = {value}"]
        scope.numbers.append(self.fresh("v"))
        return [f"{scope.numbers[-1]} = {value}"]

    def branch(self, scope):
        test, inner = self.condition(scope), scope.inner()
        if scope.integers and self.chance(0.3):
            index = self.pick(*scope.integers)
            test, known = self.pick(
                (f"{index.name} > 0", replace(index, has_previous=True)),
                (f"{index.name} + 1 < {index.dim}", replace(index, has_next=True)),
            )
            inner = scope.inner(known)
        targets = scope.targets
        # Branches that all store to one element may or may not add up to a whole write.
        shared = self.element(scope, self.pick(*targets)) if targets and self.chance(0.4) else None
        headers = [f"if {test}:"] + [f"elif {self.condition(scope)}:"] * self.chance(0.3)
        lines = []
        for header in headers + ["else:"] * self.chance(0.5):
            body = [f"{shared} = {self.number(inner, 1)}"] if shared else self.block(inner)
            lines, inner = lines + under(header, body), scope.inner()
        return lines

    def leave(self, scope):
        is_in_pack = any(axis.dim == "batch" for axis in scope.axes[-1:])  # which takes no break
        word = self.pick("break", "continue")
        return under(f"if {self.condition(scope)}:", ["continue" if is_in_pack else word])

    def nest(self, scope):
        index, values = self.loop(scope)
        inner = scope.inner(index, loops=1)
        is_perfect = inner.loops < 3 and self.chance(0.5 / inner.loops)
        body = self.nest(inner) if is_perfect else self.block(inner)
        lines = under(f"for {index.name} in {values}:", body)
        if "        break" in lines and self.chance(0.5):
            lines += under("else:", self.effect(scope.inner()))
        return lines

    def reduce_rows(self, scope):
        """A reduction or a search for each element of an output."""
        headers, scope = self.open_loops(scope, self.pick(*scope.writable).dims[: self.pick(1, 2)])
        return nested(headers, self.pick(*[self.accumulate] * 3, self.search)(scope))

    def update_in_place(self, scope):
        """A tight nest that reads what it writes, where only the subscripts decide the order."""
        tensor = self.pick(*scope.writable)
        dims = [*"mn"] if tensor.dims == (ROOMY,) else [*tensor.dims]
        dims += [self.pick("m", "n", "d")] * (not dims or self.chance(0.2))
        headers, scope = self.open_loops(scope, self.rng.sample(dims, len(dims)), unusual=0.45)
        lines = []
        for _ in range(self.pick(1, 1, 2)):
            target, source, term = *(self.element(scope, tensor) for _ in "ab"), self.load(scope)
            step = [target + self.pick(f" = {source} + ", f" = {source} - ", " = ", " += ") + term]
            lines += under(f"if {self.condition(scope, 0)}:", step) if self.chance(0.2) else step
        return nested(headers, lines)

    def over_elements(self, scope):
        index, a, b = Index(self.fresh("i"), self.dim()), self.fresh("e"), self.fresh("e")
        x, y = (self.parameter("x", "T", (index.dim,)).name for _ in range(2))
        header, indices, numbers = self.pick(
            (f"for {index.name}, {a} in enumerate({x}):", [index], [a]),
            (f"for {a}, {b} in zip({x}, {y}):", [], [a, b]),
            (f"for {a} in reversed({x}):", [], [a]),
        )
        inner = scope.inner(*indices, loops=1)
        inner.numbers += numbers
        return under(header, self.block(inner))

    def accumulate(self, scope):
        kinds = self.rng.choices([*STARTS, "sum", "sum", "sum", "max"], k=self.pick(1, 1, 2))
        running = [(self.fresh(kind), kind) for kind in kinds]
        lines = [
            f"{name} = " + (self.load(scope) if "T(" in start and self.chance(0.4) else start)
            for name, kind in running
            for start in [self.pick(*STARTS[kind])]
        ]
        dims = [None] * (self.pick(1, 1, 2) if scope.loops < 2 else 1)
        headers, inner = self.open_loops(replace(scope, running=scope.running + running), dims)
        body = self.statement(inner) if self.chance(0.4) else []
        for each in running:
            body += self.combine(inner, *each)
        body += self.statement(inner) if self.chance(0.2) else []
        names = [f"int({name})" if kind in ("any", "all") else name for name, kind in running]
        return lines + nested(headers, body) + self.keep(scope, *names)

    def keep(self, scope, *values):
        """Gives the values a name, and most often stores it, so that a wrong one shows."""
        name = self.fresh("v")
        lines = [f"{name} = {' + '.join(values)}"]
        targets = scope.targets
        if targets and self.chance(0.8):
            lines += [f"{self.element(scope, self.pick(*targets))} {self.pick('=', '+=')} {name}"]
        scope.numbers.append(name)
        return lines

    def search(self, scope):
        best, at, v = self.fresh("best"), self.fresh("at"), self.fresh("v")
        index, values = self.loop(scope, self.dim())
        inner, beats = scope.inner(index, loops=1), self.pick(">", ">", "<", ">=", "<=")
        start = self.pick(self.load(scope), *STARTS["max" if ">" in beats else "min"])
        test = f"{v} {beats} {best}" + f" and ({self.condition(inner, 0)})" * self.chance(0.2)
        found = [f"{best}, {at} = {v}, {index.name}"] + ["break"] * self.is_wild(0.5)
        body = [f"{v} = {self.number(inner, 1)}", *under(f"if {test}:", found)]
        body += self.effect(inner) if self.is_wild() else []
        lines = [f"{best}, {at} = {start}, 0", *under(f"for {index.name} in {values}:", body)]
        scope.indices.append(Index(at, index.dim, is_axis=False))
        return lines + self.keep(scope, *self.pick([at], [at], [at, best]))

    def compact(self, scope):
        """Counts what it has kept, and uses the count as an index."""
        kept = self.fresh("kept")
        index, values = self.loop(scope, self.dim())
        inner = scope.inner(index, loops=1)
        body = self.effect(inner.inner(Index(kept, index.dim, is_axis=False))) + [f"{kept} += 1"]
        body = under(f"if {self.condition(inner)}:", body)
        return [f"{kept} = 0", *under(f"for {index.name} in {values}:", body)] + self.keep(
            scope, kept
        )

    def repeat(self, scope):
        name, dim = self.fresh("w"), self.dim()
        counter, index = f"{name}_next", Index(name, dim)
        test = f"{counter} < {dim}"
        if self.chance(0.4):
            test += f" and ({self.condition(scope.inner(Index(counter, dim)), 0)})"
        inner = scope.inner(index, loops=1)
        body = [f"{name} = {counter}", f"{counter} += {self.pick(1, 1, 2)}"]
        body += self.leave(inner) if self.chance(0.5) else []
        lines = [f"{counter} = 0", *under(f"while {test}:", body + self.block(inner))]
        lines += under("else:", self.effect(scope.inner())) if self.chance(0.2) else []
        return lines + self.keep(scope, counter)

    def make(self, tensor):
        maker = self.pick("empty({})", "empty({})", "zeros({})", "full({}, 2)")
        return f"{tensor.name} = {maker.format(tensor.type)}"

    def temp(self, scope):
        """Makes a temp. Its first write may be in a later loop, which then uses it again."""
        dims = tuple(self.dim() for _ in range(self.pick(1, 1, 1, 2)))
        tensor = Tensor(self.fresh("temp"), self.dtype(), dims)
        scope.writable.append(tensor)
        if scope.loops > 1 or self.chance(0.5):
            return [self.make(tensor), *self.write_then_read(scope, tensor)]
        index, values = self.loop(scope)
        body = self.write_then_read(scope.inner(index, loops=1), tensor)
        return [self.make(tensor), *under(f"for {index.name} in {values}:", body)]

    def write_then_read(self, scope, tensor):
        headers, inner = self.open_loops(replace(scope, writable=scope.writable[:-1]), tensor.dims)
        kind = self.pick("last", "last", "last", "sum", "max")
        lines = nested(headers, self.combine(inner, self.element(inner, tensor), kind))
        index, values = self.loop(scope, tensor.dims[-1])
        inner = scope.inner(index, loops=1)
        body = self.keep(inner, self.element(inner, tensor))
        body += self.effect(inner) if len(body) == 1 or self.chance(0.3) else []
        return lines + under(f"for {index.name} in {values}:", body)

    def comprehension(self, scope):
        name = self.fresh("items")
        index, values = self.loop(scope, self.dim(), unusual=0)
        if scope.over(index.dim) and scope.over(index.dim)[-1].is_axis and self.chance(0.5):
            values = f"range(min({scope.over(index.dim)[-1].name} + 1, {index.dim}))"
        value = self.number(scope.inner(index, loops=1), 1)
        element = f"{name}[{self.plain_index(scope, index.dim)}]"
        use = self.pick(f"sum({name})", f"amax({name})", f"argmin({name})", element)
        return [f"{name} = [{value} for {index.name} in {values}]", *self.keep(scope, use)]

    def fill_row(self, scope):
        targets = [tensor for tensor in scope.targets if len(tensor.dims) == 2]
        if not targets:
            return self.effect(scope)
        tensor = self.pick(*targets)
        row, other = (f"{tensor.name}[{self.index(scope, tensor.dims[0])}]" for _ in range(2))
        source = self.parameter("x", "T", tensor.dims[1:]).name
        return [f"{row} = {self.pick('0', self.atom(scope), source, other)}"]
