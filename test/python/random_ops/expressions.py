"""Random subscripts, ranges, numbers and conditions. Nearly all subscripts are in range."""

from collections import Counter

from random_ops.scopes import Index, Tensor

# A dimension that is large enough for any index that `affine_index` makes.
ROOMY = "(m + 4) * (n + 4)"

HELPERS = {
    "clip": """def clip(v, top):
    if v < 0:
        return 0
    if v > top:
        return top
    return v""",
    "find": """def find(row, v):
    for p in range(len(row)):
        if row[p] > v:
            return p
    return -1""",
    "prefix": """def prefix(row, v):
    total = 0
    for e in row:
        if e == v:
            return total
        total += e
    return -total""",
}


class Expressions:
    def __init__(self, rng):
        self.rng, self.inputs, self.counts = rng, {}, Counter()
        # How often the op departs from the usual forms, after which a loop seldom stays parallel.
        self.wildness = rng.choice([0.05, 0.15, 0.15, 0.3, 0.5])
        self.is_mixed = rng.random() < 0.3
        self.has_pack = rng.random() < 0.12
        self.usual_terms = self.affine_terms()

    def chance(self, probability):
        return self.rng.random() < probability

    def is_wild(self, factor=1):
        return self.chance(self.wildness * factor)

    def pick(self, *options):
        return self.rng.choice(options)

    def fresh(self, stem):
        self.counts[stem] += 1
        return f"{stem}{self.counts[stem]}"

    def dtype(self):
        return self.pick("i64", *["T", "i32", "f32", "f64"] * 3) if self.is_mixed else "T"

    def dim(self):
        if self.is_wild(0.7):
            return self.pick("2 * n", "m * n", "n + 1", "2", "3")
        return self.pick("m", "m", "n", "n", "n", "d")

    def parameter(self, stem, dtype, dims, points_into=None):
        """An input of that kind, which is more often an earlier one than a new one."""
        alike = [
            tensor
            for tensor in self.inputs.values()
            if (tensor.name.rstrip("0123456789"), tensor.dims, tensor.points_into)
            == (stem, dims, points_into)
        ]
        if alike and self.chance(0.75):
            return self.pick(*alike)
        tensor = Tensor(self.fresh(stem), dtype, dims, points_into)
        self.inputs[tensor.name] = tensor
        return tensor

    def dims_along(self, scope):
        """Dimensions that the innermost loops run over."""
        axes = scope.axes[-self.pick(1, 2, 2, 3) :]
        if len(axes) > 1 and self.chance(0.3):
            axes.pop(self.rng.randrange(len(axes)))
        dims = [axis.dim for axis in axes]
        if not dims or self.is_wild(0.5):
            dims[-1:] = [self.dim()]
        if self.chance(0.2):
            self.rng.shuffle(dims)
        if sorted(dims) == ["m", "n"] and self.chance(0.15):
            return ("m * n",)
        return tuple(sorted(dims, key=lambda dim: dim != "batch"))

    def loaded_index(self, scope, dim):
        dims = self.dims_along(scope)[-2:]
        table = self.parameter("ids", self.pick("i32", "i64"), dims, dim)
        return f"{table.name}[{', '.join(self.plain_index(scope, each) for each in dims)}]"

    def plain_index(self, scope, dim):
        own = scope.over(dim)
        return own[-1].name if own else self.computed_index(scope, dim)

    def computed_index(self, scope, dim):
        """A position in `dim` from the indices of other dimensions."""
        names = {index.dim: index.name for index in scope.integers}
        i, j, flat, double = (names.get(each) for each in ("m", "n", "m * n", "2 * n"))
        forms = []
        if dim == "m * n" and i and j:
            forms = [f"{i} * n + {j}"] * 3 + [f"{j} * m + {i}", f"{i} + {j}", f"{i} * {j}"]
        elif dim == "2 * n" and j:
            forms = [f"2 * {j}", f"2 * {j} + 1", f"n + {j}", j, f"2 * n - 1 - {j}"]
        elif dim == "n + 1" and j:
            forms = [j, f"{j} + 1", f"n - {j}"]
        elif dim in ("m", "n") and flat:
            forms = [f"{flat} // n", f"{flat} % m"] if dim == "m" else [f"{flat} % n"]
        elif dim == "n" and double:
            forms = [f"{double} // 2", f"{double} % n"]
        elif names:
            v = self.pick(*names.values())
            forms = [f"{v} % ({dim})", f"({v} + 1) % ({dim})", f"min({v}, {dim} - 1)", "0"]
        return self.pick(*forms or ["0", f"{dim} - 1", f"({dim}) // 2"])

    def affine_terms(self):
        row = self.pick("{} * n", "{} * n", "{} * (n + 1)", "(m - 1 - {}) * n", "2 * {}", "{}", "0")
        column = self.pick("{}", "{}", "{}", "2 * {}", "(n - 1 - {})", "{} // 2", "{} % 2", "0")
        return [row, column, self.pick("0", "0", "1", "2", "n", "m", "k")]

    def affine_index(self, scope):
        """The op's usual affine index, or one that differs in a term. Two such accesses overlap in
        only a few iterations, which tests the compiler's dependence analysis."""
        terms = [*self.usual_terms]
        if self.chance(0.5):
            changed = self.pick(0, 1, 2, 2, 2)
            terms[changed] = self.affine_terms()[changed]
        row, column = (self.pick(*[x.name for x in scope.over(dim)] or ["0"]) for dim in "mn")
        return " + ".join(terms).format(*[row] * ("{}" in terms[0]), column)

    def neighbour(self, scope, index):
        v, dim = index.name, index.dim
        forms = [f"{dim} - 1 - {v}", f"{v} // 2", f"({v} + 1) % ({dim})", f"max({v} - 1, 0)"]
        forms += [f"min({v} + 1, {dim} - 1)", f"{v} - {v} % 2", f"{v} % 3", "0", f"{dim} - 1"]
        others = [other.name for other in scope.over(dim) if other is not index]
        forms += [f"({v} + {other}) // 2" for other in others]
        forms += [f"abs({v} - {other})" for other in others]
        if self.chance(0.06):
            return self.pick(f"{v} - 1", f"{v} + 1", f"2 * {v}", f"{v} + k")
        return self.pick(*forms)

    def index(self, scope, dim, taken=()):
        own = scope.over(dim)
        if dim == "batch":
            return own[-1].name
        if dim == ROOMY and not own:
            return self.affine_index(scope)
        if scope.axes and (self.is_wild(0.3) or not own and self.chance(0.4)):
            return self.loaded_index(scope, dim)
        if not own:
            return self.computed_index(scope, dim)
        index = self.pick(*[each for each in own if each.name not in taken] or own)
        steps = [" - 1"] * index.has_previous + [" + 1"] * index.has_next
        if steps and self.chance(0.45):
            return index.name + self.pick(*steps)
        return self.neighbour(scope, index) if self.is_wild(0.7) else index.name

    def element(self, scope, tensor):
        subscripts = []
        for dim in tensor.dims:
            subscripts.append(self.index(scope, dim, subscripts))
        return f"{tensor.name}[{', '.join(subscripts) or '()'}]"

    def loop(self, scope, dim=None, unusual=0.15):
        """An index, and a range for it."""
        wanted = [dim for t in scope.writable for dim in t.dims if not scope.over(dim)]
        dim = dim or (self.pick(*wanted) if wanted and self.chance(0.7) else self.dim())
        name = self.fresh("i")
        if not unusual or dim == "batch" or not self.chance(unusual + self.wildness):
            return Index(name, dim), f"range({dim})"
        forms = [
            (f"range(1, {dim})", True, False),
            (f"range(1, {dim})", True, False),
            (f"range({dim} - 1)", False, True),
            (f"range(1, {dim} - 1)", True, True),
            (f"reversed(range({dim}))", False, False),
            (f"range({dim} - 1, 0, -1)", True, False),
            (f"range({dim} - 2, -1, -1)", False, True),
            (f"range({dim} - 1, -1, -2)", False, False),
            (f"range(0, {dim} - 1, 2)", False, True),
            (f"range(1, {dim}, {self.pick(2, 3, 'k + 1')})", True, False),
            (f"reversed(range(0, {dim}, 3))", False, False),
            (f"range(({dim}) // 2)", False, True),
            (f"range(k, {dim})", False, False),
            (f"range(min(k, {dim}))", False, False),
        ]
        for outer in scope.over(dim):
            v = outer.name
            forms += 2 * [
                (f"range({v})", False, True),
                (f"range({v} + 1)", False, False),
                (f"range({v}, {dim})", False, False),
                (f"range({v} + 1, {dim})", True, False),
                (f"range(max({v} - 2, 0), min({v} + 2, {dim}))", False, False),
            ]
        if scope.axes and self.chance(0.2):
            low, high = self.loaded_index(scope, dim), self.loaded_index(scope, dim)
            forms = [(f"range({high})", False, True), (f"range({low}, {high} + 1)", False, False)]
        text, *neighbours = self.pick(*forms)
        return Index(name, dim, *neighbours), text

    def load(self, scope):
        written = scope.targets
        temps = [tensor for tensor in written if tensor.name.startswith("temp")]
        if temps and self.chance(0.35):
            return self.element(scope, self.pick(*temps))
        if written and self.is_wild():
            return self.element(scope, self.pick(*written))
        dims = self.dims_along(scope)
        if self.is_mixed and self.chance(0.15):
            narrow = self.parameter("narrow", self.pick("u8", "i8", "i16", "boolean"), dims)
            return f"{self.pick('i32', 'T')}({self.element(scope, narrow)})"
        tensor = self.parameter("x", self.dtype(), dims)
        if "batch" not in dims and self.is_wild(0.3):
            at = [
                f"{self.plain_index(scope, dim)} {self.pick('- 1', '+ 1', '- k')}" for dim in dims
            ]
            return f"get({tensor.name}, ({', '.join(at)},), {self.pick(0, 1)})"
        return self.element(scope, tensor)

    def atom(self, scope):
        if scope.numbers and self.chance(0.35):
            return self.pick(*scope.numbers[-3:])
        if scope.running and self.is_wild(0.3):
            return self.pick(*scope.running)[0]
        if self.chance(0.12):
            return self.pick("0", "1", "2", "(-1)", "k", *(each.name for each in scope.integers))
        return self.load(scope)

    def number(self, scope, depth=2):
        if depth == 0 or self.chance(0.35):
            return self.atom(scope)
        if scope.loops < 3 and self.chance(0.12):
            return self.reduction(scope)
        a, b = self.number(scope, depth - 1), self.number(scope, depth - 1)
        if self.chance(0.65):
            return f"({a} {self.pick('+', '-', '*')} {b})"
        if self.chance(0.2):
            return f"({a} if {self.condition(scope, 0)} else {b})"
        if self.chance(0.15):
            row = self.parameter("x", "T", (self.pick("m", "n", "d"),)).name
            return self.pick(f"clip({a}, {b})", f"find({row}, {a})", f"prefix({row}, {a})")
        if self.is_mixed and self.chance(0.4):
            return f"{self.pick('T', 'i32', 'i64', 'f32', 'f64', 'int', 'float')}({a})"
        extreme = f"{self.pick('max', 'min', 'maximum', 'minimum')}({a}, {b})"
        return self.pick(extreme, extreme, f"abs({a})", f"(-{a})", f"({a} % 3)", f"({a} // 2)")

    def reduction(self, scope):
        function = self.pick(*["sum"] * 5, *"max min amax amin argmax argmin any all".split())
        is_place = function.startswith("arg")
        clauses = []
        for _ in range(1 if is_place else self.pick(1, 1, 1, 2)):
            index, values = self.loop(scope)
            scope = scope.inner(index, loops=1)
            clauses.append(f"for {index.name} in {values}")
        if not is_place and self.chance(0.25):
            clauses.append(f"if {self.condition(scope, 0)}")
        if function in ("any", "all"):
            return f"int({function}({self.condition(scope, 0)} {' '.join(clauses)}))"
        return f"{function}({self.number(scope, 1)} {' '.join(clauses)})"

    def condition(self, scope, depth=1):
        if depth and self.chance(0.25):
            a, b = self.condition(scope, 0), self.condition(scope, 0)
            return self.pick(f"{a} and {b}", f"{a} or {b}", f"not ({a} and {b})")
        comparison = self.pick("<", "<=", ">", ">", ">=", "==", "!=")
        if scope.integers and self.chance(0.35):
            a, b = self.pick(*scope.integers), self.pick(*scope.integers)
            other = self.pick("1", "k", f"({a.dim}) // 2", *[b.name] * 3 * (a is not b))
            return self.pick(f"{a.name} % 2 == {self.pick(0, 1)}", f"{a.name} {comparison} {other}")
        return f"{self.atom(scope)} {comparison} {self.pick('0', '1', self.atom(scope))}"
