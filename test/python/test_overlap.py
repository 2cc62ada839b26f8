"""Outputs that share a byte are refused, and interleaved ones that share none are accepted."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import ALL, compiled

import opsmith
from opsmith import ops

TWO = """opsmith.def @mark(%a: inout i8[*%s], %b: inout i8[*%t]) {
  map %a[%i] { %v = constant 1 : i8  yield %v : i8 }
  map %b[%i] { %v = constant 2 : i8  yield %v : i8 }
}"""


def is_refused(call):
    try:
        call()
    except ValueError as error:
        assert "overlap" in str(error) and "irregular" not in str(error)
        return True
    return False


def repeats_a_place(places):
    return len(np.unique(places)) < places.size


@pytest.mark.parametrize("count", [18, 300, 20000])
def test_many_columns_with_one_that_is_out_of_place(rng, count):
    memory = np.zeros((5, count), "int32")
    columns, x = [memory[:4, i] for i in rng.permutation(count)], np.ones((count, 4), "int32")
    ops.unstack(x, out=columns)
    assert memory[:4].all() and not memory[4].any()
    for stray in (0, count // 2, count - 1):
        others = [memory[:4, i] for i in range(count) if i != count // 3]
        with pytest.raises(ValueError, match=r"the outputs 'parts\[\d+\]' and .* overlap$"):
            ops.unstack(x, out=[*others, memory[1:, stray]])


def test_random_lists_of_interleaved_items(rng):
    memory, outcomes = np.zeros(20000, "int16"), set()
    for _ in range(400):
        count, shape = int(rng.integers(2, 60)), tuple(rng.integers(1, 4, 2))
        unit, period = int(rng.choice([1, 3])), int(rng.integers(3 * count, 4 * count))
        starts = 2000 + 3 * rng.permutation(count) + period * rng.integers(0, 2, count)
        starts[0] += rng.integers(0, 4) * (rng.random() < 0.6)
        choices = [(period, 1), (3 * period, period), (-period, 1), (1, period + unit // 3)]
        steps = [choices[rng.integers(4 if rng.random() < 0.05 else 3)] for _ in starts]
        items = [
            as_strided(memory[start:], shape, (2 * down, 2 * along))
            for start, (down, along) in zip(starts, steps, strict=True)
        ]
        places = starts[:, None] + np.array(steps) @ np.indices(shape).reshape(2, -1)
        outcomes.add(overlaps := repeats_a_place(places))
        x = np.ones((count, *shape), "int16")
        assert is_refused(lambda: ops.unstack(x, out=items)) == overlaps
    assert outcomes == {False, True}


def test_layouts_that_take_a_long_search(rng):
    memory, mark, outcomes = np.zeros(10**7, "int8"), opsmith.jit(TWO).mark, set()
    for _ in range(60):
        steps, shape = rng.integers(20000, 90000, 4), rng.integers(2, 22, 4)
        places = steps @ np.indices(shape).reshape(4, -1)
        view = as_strided(memory, shape, steps)
        outcomes.add(overlaps := repeats_a_place(places))
        assert is_refused(lambda: ops.fill(view, 1)) == overlaps
    assert outcomes == {False, True}
    assert not is_refused(lambda: mark(memory[0::2], memory[1::4]))
    assert not is_refused(lambda: mark(memory[0::6], memory[3::10]))
    assert is_refused(lambda: mark(memory[0::997], memory[1::1009]))


def test_a_search_that_gives_up_refuses():
    """No two subsets of Conway and Guy's numbers have one sum, and that is hard to show."""
    terms = [0, 1]
    for n in range(1, 24):
        terms.append(2 * terms[n] - terms[n - round((2 * n) ** 0.5)])
    steps = [terms[-1] - term for term in terms[:-1]]
    view = as_strided(np.zeros(sum(steps) + 1, "int8"), [2] * len(steps), steps)
    with pytest.raises(ValueError, match="too irregular to rule out that it overlaps itself"):
        ops.fill(view, 1)


@pytest.mark.parametrize("target", ALL)
def test_a_call_that_fails_in_place_keeps_its_input(tmp_path, target):
    source = tmp_path / "late.mlir"
    source.write_text("""opsmith.def @negate(%x: f32[%m, %n]) -> (%y: f32[%m, %n]) {
      map %y[%i, %j] { %v = load %x[%i, %j] : f32  %w = neg %v : f32  yield %w : f32 }
      for (%i < %m, %j < %n) {
        %v = load %y[%i, %j] : f32  %zero = constant 0 : f32  %ok = compare gt %v, %zero : f32
        check %ok, value "not negative"
      }
    }""")
    memory = np.arange(-20, 28, dtype="float32").reshape(6, 8)
    x, before = memory[::-1, ::2], memory.copy()
    with pytest.raises(opsmith.CheckError):
        compiled(source, target).negate(x, out=x)
    assert (memory == before).all()
