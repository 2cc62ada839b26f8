"""Sources at the limits of docs/reference/promises.md compile, and larger ones are soon refused."""

import subprocess

import pytest
from support import OPSMITH

pytestmark = pytest.mark.unsanitized
COMPILE = ["compile", "--cpu=x86-64-v3", "-j1", "-o", "libx.so"]


def many(pattern, count, between=" "):
    return between.join(pattern.replace("#", str(i)).replace("^", str(i + 1)) for i in range(count))


def define(parameters="", body="", clauses="", name="@f", dims="", variables=""):
    comma = ", " * bool(parameters)
    signature = f"{name}{variables}({parameters}{comma}%x: inout f32[{dims}])"
    return f"opsmith.def {signature} {clauses} {{ {body} }}\n"


def fill(lines="", tensor="%x"):
    return f"map {tensor}[] {{ {lines} %v = constant 1 : f32 yield %v : f32 }}"


def reduction(ranges):
    body = "{ %u = constant 1 : f32 yield %u : f32 }"
    return fill(f"%r = reduce add over ({many('%i# < 1', ranges, ', ')}) : f32 {body}")


def chain(depth, calls=1):
    links = many(define(name="private @g#", body="call @g^(%x) " * calls), depth)
    return links.replace("private @g0(", "@f(") + define(name=f"private @g{depth}", body=fill())


def doubling(depth):
    links = many("opsmith.func @g#(%v) = @g^(%v) + @g^(%v)\n", depth)
    return links + f"opsmith.func @g{depth}(%v) = %v\n"


def scatter(axes):
    put = "{ %v = constant 1 : f32 put %v at [] : f32 }"
    return define(body=f"scatter add %x over ({many('%i# < 1', axes, ', ')}) {put}")


def variables(count):
    declared = f"<{many('T#: any', count, ', ')}>"
    return define(many("%t#: T#[]", count, ", "), variables=declared)


# The limit, a source of that size, and what the refusal says.
LIMITS = {
    "bytes": (4 << 20, lambda n: define().ljust(n), "larger than 4 MB"),
    "brackets": (128, lambda n: define(dims="(" * (n - 2) + "1" + ")" * (n - 2)), "128 brackets"),
    "defs": (4096, lambda n: many(define(name="@f#"), n), "at most 4096 defs"),
    "overloads": (
        64,
        lambda n: many(define("%k: index", clauses="when %k == #"), n),
        "at most 64 overloads",
    ),
    "calls": (64, chain, "nested at most 64 deep"),
    "lines": (
        100_000,
        lambda n: define(body=fill(many("%c# = constant 1 : i8", n - 3))),
        "over 100000 lines",
    ),
    "sizes": (2048, lambda n: define(clauses=many("let %s# = 1", n - 1)), "at most 2048 sizes"),
    "clauses": (
        2048,
        lambda n: define("%k: index", clauses=many('require %k > #, "small"', n)),
        "2048 clauses",
    ),
    "rank": (64, lambda n: define(dims=many("1", n, ", ")), "more than 64 dimensions"),
    "parameters": (64, lambda n: define(many("%k#: index", n - 1, ", ")), "at most 64 parameters"),
    "variables": (4, variables, "at most 4 type variables"),
    "axes": (63, scatter, "at most 63 axes"),
    "ranges": (16, lambda n: define(body=reduction(n)), "at most 16 ranges"),
    "loops": (
        16,
        lambda n: define(body=many("loop (%i# < 1) {", n) + "%x[] += 1" + "}" * n),
        "at most 16 ranges",
    ),
    "functions": (
        64,
        lambda n: many("opsmith.func @g#(%v) = @g^(%v)\n", n - 1)
        + f"opsmith.func @g{n - 1}(%v) = %v + 1\n"
        + define(body="%x[] = @g0(%x[])"),
        "nested at most 64 deep",
    ),
    "entries": (
        1024,
        lambda n: define("%k: index", f"%t = [{many('#', n, ', ')}] %x[] = %t[%k]"),
        "at most 1024 entries",
    ),
    "stores": (
        1024,
        lambda n: define(body=f"for () {{ {many('%x[#] = #', n)} }}", dims="%n"),
        "at most 1024 assignments",
    ),
    "temps": (
        255,
        lambda n: define(body=many("%t# = temp f32[] " + fill(tensor="%t#"), n)),
        "at most 255 temps",
    ),
    "externs": (
        32,
        lambda n: define(body=many('extern "cbrtf" (inout %x)', n)),
        "at most 32 externs",
    ),
}


def run_capped(folder, source, command="list", *flags):
    """With 1 GB of memory, a stack of 1 MB, and 30 s of CPU time."""
    (folder / "large.mlir").write_text(source)
    caps = ["prlimit", f"--data={2**30}", f"--stack={2**20}", "--cpu=30"]
    done = subprocess.run(
        [*caps, OPSMITH, command, "large.mlir", *flags], cwd=folder, capture_output=True, text=True
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize("name", LIMITS)
def test_at_and_past(tmp_path, name):
    most, make, message = LIMITS[name]
    # So many ops take minutes to compile. tools/benchmark/growth.py measures that.
    command = ["list"] if name == "defs" else [*COMPILE, "--dtypes=f32"]
    assert run_capped(tmp_path, make(most), *command) == (0, "")
    for size in (most + 1, min(30 * most, most + 20_000)):
        status, errors = run_capped(tmp_path, make(size))
        assert status == 1
        assert message in errors if size == most + 1 else "error: " in errors


@pytest.mark.parametrize(
    "source,message",
    [
        (chain(40, calls=2), "over 100000 lines"),
        (
            chain(14, calls=2) + many(define(name="@h#", body="call @g1(%x)"), 900),
            "the source has over 1000000 lines",
        ),
        (define(dims=many("1", 100_000, " + ")), "the expression is too long"),
        (
            define(body=fill("%e0 = eval 1 " + many("%e^ = eval %e# * %e#", 60))),
            "the expression is too long",
        ),
        (define(body="module {" * 100_000), "128 brackets"),
        (define("%t: " + "complex<" * 100_000), "128 brackets"),
        ("#map = affine_map<(i) -> (" + "- " * 100_000, "128 brackets"),
        (define(clauses="require " + "not " * 100_000), "the expression is too long"),
        (doubling(40) + define(body="%x[] = @g0(%x[])"), "the op has over 100000 lines"),
        (
            doubling(14) + many(define(name="@h#", body="%x[] = @g0(%x[])"), 900),
            "the source has over 1000000 lines",
        ),
        (define(body="%x[] = " + many("%x[]", 200_000, " + ")), "over 100000 lines"),
        (define(body="%x[] = " + "~" * 100_000), "nested more than"),
        (define(body="%x[] = " + "2 ** " * 100_000), "nested more than"),
        (define(body="%x[] = " + "1 if true else " * 100_000), "nested more than"),
        (define(body="if true {} else " * 100_000), "nest at most 256 deep"),
        (define("%e0: index", many("%e^ = %e# * %e#", 60)), "expression is too long"),
        (define("%e0: index", many("%e^ = sqrt(%e#)", 5000)), "in a row have no dtype"),
        (
            define(body=many("%s# = 0 loop (%i# < 1) { %s# += %x[]", 60) + "}" * 60),
            "over 100000 lines",
        ),
    ],
    ids="doubling shared terms evals regions types signs negations inlined spread sum inversions "
    "powers conditionals branches squares roots trials".split(),
)
def test_a_small_source_that_would_grow(tmp_path, source, message):
    status, errors = run_capped(tmp_path, source)
    assert status == 1 and message in errors


def test_too_many_combinations_of_dtypes(tmp_path):
    status, errors = run_capped(tmp_path, variables(4), *COMPILE)
    assert status == 1 and "'f' has 50625 combinations of dtypes, and at most 4096" in errors


def test_a_long_expression(tmp_path):
    source = define("%k: index", dims=many("%k", 490, " + "))
    assert run_capped(tmp_path, source, *COMPILE) == (0, "")
