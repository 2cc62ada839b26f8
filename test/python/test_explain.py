"""`explain` reports what a call really does, and its advice helps."""

import re
import subprocess
import threading

import numpy as np
import pytest
from commands import output_of
from support import CPUS, OPSMITH, ROOT, build, compiled

import opsmith
from opsmith import gallery, ops
from opsmith.lang import Float, empty, exp, f32, i32, sizes

SLOW = "examples/slow.mlir"
T = Float("T")
m, n = sizes("m n")


def rows(*shape):
    return np.ones(shape, "float32")


def entries(report, topic):
    """The text of each of the report's lines with that topic, unwrapped."""
    return re.findall(f"^  {topic}: +(.*)", re.sub(r"\n {14}", " ", report), re.MULTILINE)


# The slow op and its arguments, the cause, the advice, and the call that follows the advice.
CAUSES = {
    "short rows": (
        ("unit_rows", rows(200_000, 3)),
        "j has 3 iterations, too few for vectors",
        "specialize the op on 'c'",
        ("unit_rows_specialized", rows(200_000, 3)),
    ),
    "transposed": (
        ("gate", rows(600, 600), rows(600, 600).T),
        "each tile of 'y' takes an extra pass .* not contiguous along the innermost loop",
        "the same order of dimensions",
        ("gate", rows(600, 600), rows(600, 600)),
    ),
    "spaced": (
        ("gate", rows(300, 300), rows(300, 2100)[:, ::7]),
        "moves 7 elements in 'y', whose dimension 1 has stride 7",
        "pass 'y' contiguous",
        ("gate", rows(300, 300), rows(300, 300)),
    ),
    "temp": (
        ("mirror", rows(2000, 2000)),
        "'squares' goes through memory, since it is read at shifted",
        "make that a function",
        ("mirror_fused", rows(2000, 2000)),
    ),
    "recurrence": (
        ("decay", rows(1, 1_000_000)),
        "the loop along t at line 35 is scalar, since 'state' passes from one iteration",
        "pass many rows in one call, with the rows' axis innermost",
        ("decay", rows(1000, 1000).T),
    ),
    "no product": (
        ("distances", rows(600, 256), rows(600, 256)),
        "is not tiled like one",
        "multiply the term out",
        ("distances_expanded", rows(600, 256), rows(600, 256)),
    ),
}


def bound(method, call, cpu="native"):
    name, *arguments = call
    out = np.empty_like(arguments[0]) if name == "decay" else None
    return getattr(compiled(SLOW, cpu)[name], method)(*arguments, out=out)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("case", CAUSES)
def test_it_names_the_cause_and_the_advice_removes_it(case, cpu):
    slow, cause, advice, fixed = CAUSES[case]
    report = bound("explain", slow, cpu)
    assert re.search(cause, " ".join(entries(report, "slow"))), report
    assert advice in " ".join(entries(report, "advice")), report
    assert "missed no fast path" not in report
    assert "missed no fast path" in bound("explain", fixed, cpu)


@pytest.mark.alone
@pytest.mark.unsanitized
@pytest.mark.parametrize("case", CAUSES)
def test_the_advice_saves_time(case):
    slow, _, _, fixed = CAUSES[case]
    gains = (bound("bench", slow).seconds / bound("bench", fixed).seconds for _ in range(5))
    assert any(gain > 1.1 for gain in gains)


MORE = """
opsmith.def @horner(%x: f32[%n], %c: f32[%k]) -> (%out: f32[%n]) {
  for (%i < %n) {
    %y = 0
    loop (%j < %k) { %y = %y * %x[%i] + %c[%j] }
    %out[%i] = %y
  }
}
opsmith.def @tint(%x: f32[%n, 3], %gain: f32[3]) -> (%out: f32[%n, 3]) {
  %out[%i, %c] = %x[%i, %c] * %gain[%c]
}
opsmith.def @sums(%x: f32[%m, %n], %y: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  for (%r < %m) {
    %state = 0
    loop (%t < %n) {
      %state = 0.5 * %state + %x[%r, %t] + %y[%r, %t]
      %out[%r, %t] = %state
    }
  }
}"""


@pytest.mark.parametrize("cpu", CPUS)
def test_it_blames_gaps_and_each_tensor_that_must_change(cpu, tmp_path):
    (path := tmp_path / "more.mlir").write_text(MORE)
    more, wide = compiled(path, cpu), rows(300, 300)
    for report, advice in [
        (more.horner.explain(rows(200_000)[::2], rows(8)), "pass 'x' contiguous"),
        (more.tint.explain(rows(100_000, 4)[:, :3], rows(3)), "pass 'x' contiguous"),
        (more.sums.explain(wide, wide), "store all of 'out', 'x', 'y' with "),
        (more.sums.explain(wide.T, wide.T), "store 'out' with "),
    ]:
        assert [each[: len(advice)] for each in entries(report, "advice")] == [advice], report


SHORT_ROWS = """
opsmith.def @totals(%x: f32[%n, %c, *%space]) -> (%out: f32[%n]) {
  %out[%b] = sum(%x[%b, %e, %s] for %e < %c, %s < %space)
}
opsmith.def @windows(%x: f32[%c, %h, %w], %taps: f32[%c, %k, %k]) -> (%out: f32[%c, %h, %w]) {
  %out[%e, %y, %z] = sum((%x[%e, %y + %i, %z + %j] else 0) * %taps[%e, %i, %j] for %i < %k, %j < %k)
}
opsmith.def @both(%x: f32[%n, %c, *%space], %y: f32[%n, %c, *%space]) -> (%out: f32[%n]) {
  for (%b < %n) {
    %total = sum(%x[%b, %e, %s] for %e < %c, %s < %space)
    %out[%b] = %total + max(%y[%b, %e, %s] for %e < %c, %s < %space)
  }
}
opsmith.def @shifted(%x: f32[%m, %n]) -> (%out: f32[%m]) {
  %out[%i] = sum(%x[%i, %j - 6] else 1 for %j < %n)
}
opsmith.def @dilate(%x: ui8[%c, %h, %w], %k: index) -> (%out: ui8[%c, %h, %w]) {
  %out[%e, %y, %z] = max(%x[%e, %y + %i, %z + %j] else 0 for %i < %k, %j < %k)
}
opsmith.def @scaled_exp(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  for (%i < %m) {
    %total = sum(%x[%i, %j] for %j < %n)
    %out[%i, %k] = exp(%x[%i, %k]) / %total
  }
}
opsmith.def @iterate(%x: f32[%m, %n]) -> (%out: f32[%m, %n]) {
  for (%i < %m, %j < %n) {
    %y = %x[%i, %j]
    loop (%t < 100) { %y = %y * %y * 0.25 + 0.75 }
    %out[%i, %j] = %y
  }
}"""


@pytest.fixture(scope="module")
def short_rows(tmp_path_factory):
    (path := tmp_path_factory.mktemp("short") / "short.mlir").write_text(SHORT_ROWS)
    return lambda cpu: compiled(path, cpu)


@pytest.mark.parametrize("cpu, shortest", zip(CPUS, [4, 8, 8], strict=True))
def test_it_says_which_rows_of_a_sum_are_too_short_for_vectors(short_rows, cpu, shortest):
    totals = short_rows(cpu).totals
    for channels in (shortest - 1, shortest, shortest + 3):
        x = np.arange(4 * 900 * 32, dtype="float32").reshape(4, 900, 32) % 7
        x = x[:, :, :channels].transpose(0, 2, 1)
        np.testing.assert_array_equal(totals(x), x.sum((1, 2)))
        report = totals.explain(x)
        is_scalar = f"scalar, in rows of fewer than {shortest}" in entries(report, "inner loop")[0]
        assert is_scalar == (channels < shortest), report
        assert is_scalar == (f"e has {channels} iterations, too few" in report), report


@pytest.mark.parametrize("cpu", CPUS)
def test_it_names_the_short_axis_of_each_reduction(short_rows, cpu):
    last, planar = rows(4, 900, 32)[:, :, :3].transpose(0, 2, 1), rows(4, 3, 900)
    for arguments in [(last, planar), (planar, last)]:
        assert "e has 3 iterations" in short_rows(cpu).both.explain(*arguments)


@pytest.mark.parametrize("cpu", CPUS[1:])
def test_it_sees_that_a_guard_cuts_a_row_into_short_ones(short_rows, cpu):
    report = short_rows(cpu).shifted.explain(rows(10_000, 12))
    assert "scalar, in rows of fewer than 8" in entries(report, "inner loop")[0], report


def test_it_advises_specializing_only_on_a_length_that_would_be_unrolled(short_rows):
    op = short_rows(CPUS[-1]).scaled_exp
    assert "specialize the op on 'n'" in op.explain(rows(10_000, 7))
    advice = entries(op.explain(rows(10_000, 10)), "advice")
    assert advice == ["store the tensors with a longer dimension innermost"]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("width", [16, 28, 32])
def test_a_window_on_short_rows_of_bytes_keeps_its_lanes_along_them(short_rows, cpu, width):
    dilate, x = short_rows(cpu).dilate, np.tile(np.arange(width, dtype="uint8"), (200, 28, 1))
    assert " lanes along z, " in entries(dilate.explain(x, 3), "vectors")[0]
    assert (dilate(x, 3) == np.minimum(x + 2, width - 1)).all()


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("width", [4, 7, 14])
def test_a_window_on_short_rows_keeps_its_lanes_along_them(short_rows, cpu, width):
    windows, x = short_rows(cpu).windows, rows(200, width, width)
    assert " lanes along z, " in entries(windows.explain(x, rows(200, 3, 3)), "vectors")[0]
    terms = np.minimum(3, np.arange(width, 0, -1))
    assert (windows(x, rows(200, 3, 3)) == np.outer(terms, terms)).all()


@pytest.mark.parametrize("cpu", CPUS)
def test_a_long_loop_on_two_columns_takes_its_lanes_from_the_rows(short_rows, cpu):
    report = short_rows(cpu).iterate.explain(rows(1000, 3)[:, :2])
    assert " lanes along i, " in entries(report, "vectors")[0], report


def test_the_command_takes_a_layout_for_a_result():
    command = [OPSMITH, "explain", ROOT / SLOW, "gate", *["f32[30, 20] strides [1, 30]"] * 2]
    assert entries(output_of(*command, "out=f32[30, 20] strides [1, 30]"), "loops") == ["j*i (600)"]


def test_a_slow_gradient_says_how_to_edit_it():
    gradient = opsmith.gradient(compiled(SLOW, "native").unit_rows)
    assert "'opsmith gradient'" in gradient.explain(rows(100_000, 3), rows(100_000, 3))


def test_it_shows_the_order_that_the_planner_chose():
    gate = compiled(SLOW, "native").gate
    x = rows(300, 400)[:, :200]
    assert entries(gate.explain(x, x), "loops") == ["i (300), then j (200)"]
    by_columns = gate.explain(x.T, x.T, out=np.empty_like(x).T)
    assert entries(by_columns, "loops") == ["j (300), then i (200)"]
    assert entries(gate.explain(x.copy(), x.copy()), "loops") == ["i*j (60000)"]
    assert "scalar and as written" in gate.explain(rows(2, 3), rows(2, 3))
    assert "no work in this call" in gate.explain(rows(0, 3), rows(0, 3))


@pytest.mark.parametrize("cpu, lanes", zip(CPUS, [4, 8, 16], strict=True))
def test_it_shows_the_line_the_lanes_and_the_work(cpu, lanes):
    report = compiled(SLOW, cpu).gate.explain(rows(1000, 500), rows(1000, 500))
    assert "\nslow.mlir:18: %out[%i, %j] = %x[%i, %j] * max(%y[%i, %j], 0)\n" in report
    assert entries(report, "vectors") == [f"{lanes} lanes along i*j"]
    assert entries(report, "work") == ["reads 4 MB (x, y), writes 2 MB (out), 1 Mflop"]


@pytest.mark.parametrize("threads", [1, 3])
def test_it_shows_the_threads_that_ran(threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    command = [OPSMITH, "explain", ROOT / SLOW, "gate"]
    assert entries(output_of(*command, *["f32[1000, 1000]"] * 2), "threads") == [str(threads)]
    assert entries(output_of(*command, *["f32[20, 20]"] * 2), "threads") == ["1"]


def test_a_product_shows_its_tiles_and_flops():
    report = ops.matmul.explain(rows(200, 300), rows(300, 400))
    assert entries(report, "product") == [
        "a contraction of rows i (200), columns j (400), depth p (300)"
    ]
    assert re.match(r"\d+ rows by \d+ columns by \d+ deep", entries(report, "tiles")[0])
    assert entries(report, "work")[0].endswith(" 48 Mflop")


def test_it_tells_a_fused_temp_from_a_stored_one():
    op = opsmith.jit("""opsmith.def @f(%x: f32[%n]) -> (%out: f32[%n]) {
      %twice[%i < %n] = 2 * %x[%i]
      %sums[%i < %n] = scan(%twice[%i] along %i)
      %out[%i] = %sums[%n - 1 - %i]
    }""").f
    report = op.explain(rows(1000))
    assert entries(report, "temp") == ["'sums' is stored, in 4 kB"]
    assert "'twice' is not stored" in report


def test_a_small_repeated_operand_is_no_cause():
    op = opsmith.jit("""opsmith.def @f(%x: f32[%n, %c], %bias: f32[%c]) -> (%out: f32[%n, %c]) {
      %out[%i, %j] = %x[%i, %j] + %bias[%j]
    }""").f
    assert "missed no fast path" in op.explain(rows(100_000, 3), rows(3))


def test_an_overlap_is_a_cause():
    x = rows(500, 500)
    report = compiled(SLOW, "native").mirror_fused.explain(x, out=x)
    assert entries(report, "slow") == ["'x' overlaps an output, so all 1 MB of it are copied first"]
    assert (x == 1).all()


def test_an_op_in_python_shows_its_own_lines():
    @opsmith.op
    def damped(x: f32[m, n], counts: i32[m, n]) -> f32[m, n]:
        out = empty(f32[m, n])
        for i in range(m):
            for j in range(n):
                out[i, j] = exp(-x[i, j] * counts[i, j])
        return out

    report = damped.explain(rows(300, 300), np.ones((300, 300), "int32"))
    assert re.search(r"^test_explain.py:\d+: for i in range\(m\):$", report, re.MULTILINE)
    assert "computes in f64" in entries(report, "slow")[0]
    assert repr(report) == report


def test_tensors_that_are_updated_in_place_end_as_they_began():
    add = opsmith.jit("opsmith.def @f(%x: inout f32[%n]) { %x[%i] = %x[%i] + 1 }").f
    x = np.arange(2000, dtype="float32")[::-2]
    before = x.copy()
    add.explain(x)
    add.bench(x)
    assert (x == before).all()


def test_it_follows_overloads_lists_and_routines():
    assert "a C routine does the work" in ops.qr.explain(rows(40, 40))
    assert "product:" not in ops.matmul.explain(rows(300, 300), rows(300))
    assert "3 tensors, the first f32[50, 60]" in ops.concat.explain([rows(50, 60)] * 3)
    x = rows(1, 2, 300, 16)
    assert len(entries(gallery.attention.explain(x, x, x, 0.25), "product")) == 2


def test_on_a_gpu_it_lists_the_launches():
    command = [OPSMITH, "explain", "--target=simulator", ROOT / SLOW, "mirror", "f32[64, 64]"]
    launches = entries(output_of(*command), "launch")
    assert len(launches) == 2 and all("32-bit indices" in each for each in launches)


def test_several_threads_may_explain_at_once():
    op, reports = opsmith.jit(ROOT / SLOW).gate, {}

    def explain(size):
        reports[size] = op.explain(rows(size, 100), rows(size, 100))

    threads = [threading.Thread(target=explain, args=[size]) for size in (10, 20, 30)]
    for method in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            method(thread)
    assert {size: entries(report, "loops") for size, report in reports.items()} == {
        size: [f"i*j ({size * 100})"] for size in (10, 20, 30)
    }


def test_refusals(tmp_path):
    gate = compiled(SLOW, "native").gate
    with pytest.raises(ValueError, match="dimension n of 'y' must be 3, got 4"):
        gate.explain(rows(2, 3), rows(2, 4))
    with pytest.raises(TypeError, match="'y'"):
        gate.explain(rows(2, 3))
    with pytest.raises(opsmith.Error, match="from a compiled library, which has no source"):
        opsmith.load(build(tmp_path / "libbasic.so", "--cpu=native")).fill.explain(rows(3), 1)
    command = [OPSMITH, "explain", ROOT / SLOW, "mirror", "f32[2, 2]", "--dtype=f64"]
    assert (
        "--dtype cannot go with them"
        in subprocess.run(command, capture_output=True, text=True).stderr
    )
