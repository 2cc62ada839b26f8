"""`bench` counts a call's work, and compares its time with the machine's limits."""

import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from commands import output_of
from support import OPSMITH, ROOT, compiled

import opsmith
from opsmith import ops

SLOW = "examples/slow.mlir"


def rows(*shape):
    return np.ones(shape, "float32")


def test_it_counts_bytes_and_flops():
    timing = ops.matmul.bench(rows(100, 200), rows(200, 300))
    assert (timing.bytes_read, timing.bytes_written) == (4 * (20_000 + 60_000), 4 * 30_000)
    assert timing.flops == 2 * 100 * 200 * 300
    assert 0 < timing.seconds <= timing.median_seconds and 0 < timing.speed <= 1
    assert "320 kB" not in repr(timing) and "440 kB" in repr(timing)


def test_a_gather_counts_only_the_rows_that_it_reads():
    gather = opsmith.jit("""opsmith.def @f(%t: f32[%v, %d], %ids: i32[%n]) -> (%out: f32[%n, %d]) {
      %out[%i, %j] = %t[%ids[%i], %j]
    }""").f
    timing = gather.bench(rows(10_000, 100), np.arange(10, dtype="int32"))
    assert timing.bytes_read == 10 * 400 + 40


def test_each_timed_call_starts_from_the_same_data():
    step = opsmith.jit("""opsmith.def @f(%x: inout f32[%n]) {
      check %x[0] < 1, value "it has run before"
      %x[%i] = %x[%i] + 1
    }""").f
    assert step.bench(np.zeros(4, "float32")).seconds > 0


def test_a_routine_has_no_speed():
    assert "its flops are not counted" in repr(ops.qr.bench(rows(20, 20)))


@pytest.mark.alone
@pytest.mark.unsanitized
def test_tuned_calls_are_near_their_limits_and_a_slow_one_is_not():
    slow, x = compiled(SLOW, "native"), rows(600, 600)
    product = max((ops.matmul.bench(x, x) for _ in range(3)), key=lambda each: each.speed)
    assert product.speed > 0.3 and product.arithmetic_seconds > product.memory_seconds
    stream = max((slow.gate.bench(x, x.copy()) for _ in range(3)), key=lambda each: each.speed)
    assert stream.speed > 0.3 and stream.memory_seconds > stream.arithmetic_seconds
    assert min(slow.decay.bench(rows(1, 200_000)).speed for _ in range(3)) < 0.3


def labels_of(plot):
    return [text.text for text in ElementTree.parse(plot).iterfind(".//{*}text")]


def test_a_sweep_has_a_table_and_a_plot(tmp_path):
    gate, plot = compiled(SLOW, "native").gate, tmp_path / "gate.svg"
    sweep = opsmith.bench(gate, lambda n: {"x": rows(n, 8), "y": rows(n, 8)}, [0, 16], plot=plot)
    assert [(each.size, each.bytes_written) for each in sweep] == [(0, 0), (16, 512)]
    assert [line.split()[0] for line in repr(sweep).splitlines()] == ["size", "0", "16"]
    assert "The time of gate" in labels_of(plot) and "nan" not in plot.read_text()
    with pytest.raises(ValueError, match="ends in .svg"):
        opsmith.bench(gate, rows, [1], plot="gate.png")
    with pytest.raises(TypeError, match=r"write op.bench"):
        opsmith.bench(gate, rows(2, 2), [1])


def test_the_command_sweeps(tmp_path):
    command = [OPSMITH, "bench", ROOT / SLOW, "mirror", "f32[n, 8]", "--plot", tmp_path / "m.svg"]
    table = output_of(*command, "--sizes", "n=4:10,100")
    assert [line.split()[0] for line in table.splitlines()] == ["n", "4", "8", "100"]
    assert "The time of mirror" in labels_of(tmp_path / "m.svg")


@pytest.mark.parametrize(
    "words, message",
    [
        (["f32[n, 8]", "--sizes=n=0"], "--sizes takes a name and positive sizes"),
        (["f32[4, 8]", "--sizes=n=4"], "no argument has the size 'n'"),
        (["f32[m, n]", "--sizes=m=4", "--sizes=n=4"], "can vary only one name"),
        (["f32[4, 8]", "--plot=m.svg"], "--plot needs --sizes"),
        (["f32[n, 8]"], "is not a random tensor"),
        (["f32[4, 8] strides [1]"], "needs a stride for each dimension"),
        (["f32[4000000000, 4000000000]"], "cannot allocate"),
        (["f32[4, 8]", "--target=simulator"], "times a CPU alone"),
        (["f32[4, 8]", "--size=3"], "there is no flag '--size=3'"),
    ],
)
def test_the_command_refuses(words, message):
    command = [OPSMITH, "bench", ROOT / SLOW, "mirror", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr
