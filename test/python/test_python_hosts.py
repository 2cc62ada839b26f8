"""The places in which an `@opsmith.op` may be defined, and the programs that read its file."""

import copy
import linecache
import os
import pickle
import runpy
import subprocess
import sys
import threading
import time
import timeit
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import OPSMITH, python_output

import opsmith
from opsmith.lang import Float, empty_like, exp, sizes

T = Float("T")
m, n = sizes("m n")
X = np.array([1.0, 2.0, 3.0])
PRELUDE = """\
import opsmith
from opsmith.lang import *
T = Float("T")
m, n = sizes("m n")
"""
SCALE = """\
@opsmith.op
def scale(x: T[n], by: T = 2) -> T[n]:
    out = empty_like(x)
    for i in range(n):
        out[i] = x[i] * by
    return out
"""
DENSE = "dense<[1.0, 2.0]> : tensor<2xf64>"


@opsmith.op
def negate(x: T[n]) -> T[n]:
    out = empty_like(x)
    for i in range(n):
        out[i] = -x[i]
    return out


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my ops.py"


def define(path, text):
    path.write_bytes(text.encode())
    return runpy.run_path(str(path))


def gives(expected, op, *arguments):
    assert op(*arguments).tolist() == op.interpret(*arguments).tolist() == expected


# Where an op may stand


def test_postponed_annotations(path):
    text = f"""\
from __future__ import annotations
{PRELUDE}{SCALE}
def make():
    U, (rows,) = Float("U"), sizes("rows")

    @opsmith.op
    def plain(x: U[rows], bias: "U[rows] | None" = None) -> U:
        return x[0]

    @opsmith.op(specialize="k")
    def with_options(x: U[rows], k: int) -> tuple[U, int]:
        return x[k], rows

    return plain, with_options
"""
    names = define(path, text)
    plain, with_options = names["make"]()
    gives([2, 4, 6], names["scale"], X)
    gives(1, plain, X)
    assert with_options(X, 1) == with_options.interpret(X, 1) == (2, 3)


def test_ops_inside_a_function():
    def make(function, offset):
        @opsmith.op
        def mapped(x: T[n]):
            out = empty_like(x)
            for i in range(n):
                out[i] = function(x[i]) + offset
            return out

        return mapped

    first, second = make(abs, 1), make(lambda v: v * v, 0.5)
    gives([2, 3, 4], first, -X)
    gives([1.5, 4.5, 9.5], second, -X)


def test_ops_inside_a_class():
    class Layer:
        @opsmith.op
        def first(x: T[n]):
            return x[0]

        @staticmethod
        @opsmith.op
        def last(x: T[n]):
            return x[n - 1]

    gives(1, Layer.first, X)
    assert Layer().first(X) == 1 and Layer().last(X) == 3


def test_unusual_layouts(path):
    text = f"""\
{PRELUDE}
if True:
    @opsmith.op(
        specialize=n,  # def other():
    )
    # A comment.
    def laid_out(
        x: T[n],
    ):
        '''Its text
starts at the margin.'''
# So does this.
        a = x[0] + \\
  x[1]; b = a
\f
        return b

def plain(x: T[n]): return x[2]
one_line = opsmith.op(plain)"""
    names = define(path, text)
    gives(3, names["laid_out"], X)
    gives(3, names["one_line"], X)


def run_cell(monkeypatch, names, number, text):
    """As IPython does, which keeps each cell in `linecache`."""
    name = f"<ipython-input-{number}-0123456789ab>"
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
    exec(compile(text, name, "exec"), names)


def test_a_notebook(monkeypatch):
    names = {"__name__": "__main__"}
    run_cell(monkeypatch, names, 1, PRELUDE + "def step(v):\n    return v + 1")
    cell = "@opsmith.op\ndef first(x: T[n]):\n    return step(x[0])"
    run_cell(monkeypatch, names, 2, cell)
    old = names["first"]
    run_cell(monkeypatch, names, 3, "step = lambda v: v + 2")
    run_cell(monkeypatch, names, 4, cell)
    gives(2, old, X)
    gives(3, names["first"], X)
    with pytest.raises(
        opsmith.CompileError, match=r"<ipython-input-5-\w+>:3: error: .*\n.*x\[-1\]"
    ):
        run_cell(monkeypatch, names, 5, cell.replace("x[0]", "x[-1]"))


def test_code_without_a_source_is_refused():
    with pytest.raises(opsmith.CompileError, match="<string>:5: error: .* no source for 'scale'"):
        exec(PRELUDE + SCALE, {})


@pytest.mark.parametrize(
    "edit", [("def scale", "def other"), ("@opsmith.op", "\n\n\n"), ("x[i] *", "x[i] +")]
)
def test_a_file_that_has_changed_since_it_ran_is_refused(path, edit):
    text = PRELUDE + SCALE.replace("@opsmith.op", "# @opsmith.op")
    function = define(path, text)["scale"]
    path.write_text(text.replace(*edit) + "\n")
    with pytest.raises(opsmith.CompileError, match="has not changed since it was imported"):
        opsmith.op(function)


def test_a_file_that_is_edited_and_run_again(path):
    old = define(path, PRELUDE + SCALE)["scale"]
    new = define(path, PRELUDE + SCALE.replace("x[i] * by", "x[i] + by + 1"))["scale"]
    path.unlink()
    gives([2, 4, 6], old, X)
    gives([4, 5, 6], new, X)


def test_globals_are_frozen(path):
    text = f"""\
{PRELUDE}
import types
config = types.ModuleType("config")
GAIN, TABLE, config.OFFSET = 2, (1, 2, 3), 100

def boost(v):
    return GAIN * v

def make():
    local = 10
    @opsmith.op
    def frozen(x: T[n]):
        return boost(x[0]) + TABLE[n - 1] + local
    local = 0
    return frozen

@opsmith.op
def configured(x: T[n]):
    return x[0] + config.OFFSET

frozen = make()
GAIN, TABLE, boost, T, n, config.OFFSET = 0, (), None, None, None, 0
"""
    names = define(path, text)
    gives(15, names["frozen"], X)
    gives(101, names["configured"], X)


def test_a_helper_of_another_module_sees_the_ops_sizes(path, monkeypatch):
    library = f"{PRELUDE}def mean(row):\n    return sum(row) / n\n"
    path.with_name("row_helpers.py").write_text(library)
    monkeypatch.syspath_prepend(path.parent)
    text = (
        f"import row_helpers\n{PRELUDE}@opsmith.op\ndef f(x: T[n]):\n    return row_helpers.mean(x)"
    )
    op = define(path, text)["f"]
    del sys.modules["row_helpers"]
    gives(2, op, X)


def test_print_works_under_interpret(capsys):
    @opsmith.op
    def noisy(x: T[n], y: T[m]):
        for i in range(n):
            print(f"{i}: {x[i]:.1f}", y[m - 1], sep=" | ")
        return x.copy()

    def caller(x: T[n]):
        return noisy(x, x)

    assert noisy.interpret(X[:2], X).tolist() == [1, 2]
    assert capsys.readouterr().out == "0: 1.0 | 3.0\n1: 2.0 | 3.0\n"
    for call in (lambda: noisy(X, X), lambda: opsmith.op(caller)(X)):
        with pytest.raises(opsmith.CompileError, match=r"'print' works only under \.interpret"):
            call()


def test_an_op_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(negate)) is negate
    assert copy.deepcopy([negate])[0] is negate

    @opsmith.op
    def local(x: T[n]):
        return x[0]

    assert copy.deepcopy(local)(X) == 1
    with pytest.raises((pickle.PicklingError, TypeError, AttributeError), match="local"):
        pickle.dumps(local)


def test_threads_race_on_the_first_call():
    @opsmith.op
    def total(x: T[n]):
        return sum(T(v) for v in negate(x))

    barrier = threading.Barrier(6)

    def call(number):
        x = X.astype(["float32", "float64"][number % 2])
        barrier.wait()
        result = (total.interpret if number < 2 else total)(x)
        return result.dtype == x.dtype and result == -6

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(call, range(6)))


def test_a_second_process_finds_the_op_in_the_cache(path, monkeypatch):
    monkeypatch.delenv("OPSMITH_CACHE_MB")
    folder, entries = path.with_name("cache"), []
    text = f"{PRELUDE}{SCALE}import numpy\nprint(scale(numpy.ones(2)).sum())\n"
    moved = "\n# Moved.\n" + text.replace("    for", "    # A loop.\n    for")
    for name, version, expected in [
        ("first.py", text, "4.0\n"),
        ("second.py", moved, "4.0\n"),
        ("first.py", text.replace("* by", "+ by"), "6.0\n"),
    ]:
        path.with_name(name).write_text(version)
        assert python_output(path.with_name(name), OPSMITH_CACHE_DIR=str(folder)) == expected
        entries.append({(x.name, x.stat().st_ino) for x in folder.glob("llvmcache-*")})
    assert set() < entries[0] == entries[1] < entries[2]


# The command line


def command(*arguments, fails=False):
    """What `opsmith` prints, on standard error if it must fail."""
    environment = os.environ | {"OPSMITH_PYTHON": sys.executable}
    done = subprocess.run([OPSMITH, *arguments], capture_output=True, env=environment, timeout=100)
    assert done.returncode == fails, done
    return (done.stderr if fails else done.stdout).decode()


def test_compiling_a_file(path):
    path.with_name("neighbor.py").write_text(PRELUDE + SCALE.replace("scale", "imported"))
    path.write_text(f"""\
{PRELUDE}{SCALE}
from neighbor import imported

@opsmith.op
def _hidden(x: T[n]):
    return imported(x)

@opsmith.op
def outer(x: T[n]):
    return _hidden(x)

alias, scale_grad = scale, opsmith.gradient(scale, inputs="x")
if __name__ == "__main__":
    raise SystemExit("run as a script")
""")
    command("compile", path, "--dtypes=f64", "-o", output := path.with_name("libops.so"))
    library = opsmith.load(output)
    assert library.scale(X, 3).tolist() == library.scale_grad(X, 3, X).tolist() == [3, 6, 9]
    assert library.outer(X).tolist() == [2, 4, 6]
    header = path.with_name("ops.h").read_text()
    for listing in (command("list", path), command("list", output), header):
        assert "outer" in listing and "scale_grad" in listing
        assert not any(name in listing for name in ("_hidden", "imported", "alias"))


def test_run_explain_and_gradient(path):
    path.write_text(f"{PRELUDE}{SCALE}print('noise')\n")
    printed = command("run", path, "scale", DENSE, "by=4")
    assert "[4.0" in printed and "noise" not in printed
    assert f"{path}:8: the loop over 'i' is parallel" in command("explain", path, "scale")
    gradient = command("gradient", path, "scale", "--inputs", "x")
    assert "%x_grad" in gradient and "noise" not in gradient


def test_a_file_with_odd_text(tmp_path):
    """It has a BOM, CRLF and tabs. Its names are not ASCII, and its strings need escapes."""
    text = f'''\
\ufeff{PRELUDE}
def größe(ω):
	return ω * 2

@opsmith.op
def odd(x: T[n], k: int = 1):
	"""Says "é" \\\\ {{n}} // %x.

	Then\\ta line \\u2028 more. */
	"""
	assert k > 0, f"a \\"bad\\" k,\\n{{k}} \\\\ é {{{{}}}}"
	ü, ö = größe(x[0]), x[1]
	assert ü > 0, 'not "positive":\\n\\\\ é {{}}'
	é = zeros(T[n])
	for ï in range(n):
		é[ï] = ü + ö
	return é
'''
    path = tmp_path / "ö \"ps'.py"
    op = define(path, text.replace("\n", "\r\n"))["odd"]
    gives([4, 4, 4], op, X)
    for each in (op, opsmith.jit(op.source).odd):
        assert 'Says "é" \\ {n} // %x.' in each.__doc__
        with pytest.raises(ValueError) as by_size:
            each(X, -2)
        with pytest.raises(opsmith.CheckError) as by_data:
            each(-X)
        assert 'a "bad" k,\n-2 \\ é {}' in str(by_size.value)
        assert 'not "positive":\n\\ é {}' in str(by_data.value)
    assert "dense<4.0" in command("run", path, "odd", DENSE)
    assert f"{path}:19: the loop over" in command("explain", path, "odd")


@pytest.mark.parametrize(
    "text, message",
    [
        (SCALE.replace("x[i]", "x[-1]"), "{}:9: error: an index cannot be negative"),
        (SCALE.replace("x[i]", "T(bitcast(i, u8))"), "{}:9: error: 'bitcast' needs"),
        (SCALE.replace("out[i] = ", "print(i); out[i] = "), "{}:9: error: 'print' works only"),
        ("", "{}: error: it defines no op with @opsmith.op"),
        (f"{SCALE}first = scale\n{SCALE}", "{}: error: two of its ops are called 'scale'"),
        ("def broken(:", 'File "{}", line 5'),
        ("import no_such_module", "No module named 'no_such_module'"),
        (f"{SCALE}raise SystemExit(0)", "{}: "),
    ],
    ids=["reader", "compiler", "print", "none", "twice", "syntax", "import", "exit"],
)
def test_errors_in_a_file(path, text, message):
    path.write_text(PRELUDE + text)
    printed = command("compile", path, "-o", path.with_name("libops.so"), fails=True)
    assert message.format(path) in printed and "<python>" not in printed, printed
    assert not path.with_name("libops.so").exists()


def test_a_missing_file(path):
    printed = command("list", path, fails=True)
    assert str(path) in printed and "Traceback" not in printed, printed


def test_a_gradient_that_is_refused_names_the_line(path):
    loop = "out[i] = x[i]\n        while out[i] > 1:\n            out[i] /= by"
    path.write_text(PRELUDE + SCALE.replace("out[i] = x[i] * by", loop))
    printed = command("gradient", path, "scale", fails=True)
    assert f"{path}:10" in printed and "gradient_of=scale" in printed, printed


# Time


def softmax(x: T[m, n]) -> T[m, n]:
    out = empty_like(x)
    for b in range(m):
        peak = max(x[b, i] for i in range(n))
        total = sum(exp(x[b, i] - peak) for i in range(n))
        for i in range(n):
            out[b, i] = exp(x[b, i] - peak) / total
    return out


@pytest.mark.alone
@pytest.mark.unsanitized
def test_defining_an_op_is_quick():
    assert (
        min(
            timeit.repeat(lambda: opsmith.op(softmax), timer=time.process_time, repeat=10, number=1)
        )
        < 0.02
    )


@pytest.mark.alone
@pytest.mark.unsanitized
def test_a_call_costs_what_one_from_jit_does():
    ops, least = [negate, opsmith.jit(negate.source).negate], [1.0, 1.0]
    for _ in range(50):
        for number, op in enumerate(ops):
            least[number] = min(least[number], timeit.timeit(lambda: op(X), number=1000))
    assert least[0] < 1.2 * least[1]
