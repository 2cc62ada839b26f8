"""examples/train with a tiny model. `tools/dev torch` runs these."""

import runpy
from types import SimpleNamespace

import pytest
import torch
from support import ROOT

TINY = {"steps": 20, "batch": 3, "context": 19, "layers": 2, "heads": 2, "width": 24}


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples/train/train.py")))


@pytest.fixture(scope="module")
def sizes(example):
    return example.Sizes(**TINY, vocabulary=131)


def test_losses_follow_eager(example, sizes):
    eager, own = example.train(sizes)
    assert own.losses == pytest.approx(eager.losses, abs=1e-4)
    assert own.losses[-1] < own.losses[0] - 0.1


def test_gradients_match_eager(example, sizes):
    """Adam would hide a gradient that is wrong by a constant factor."""
    found = []
    for side in example.SIDES:
        trainer = example.Trainer(side, sizes)
        loss = trainer.model(trainer.batches[0, :, :-1], trainer.batches[0, :, 1:])
        found.append(torch.autograd.grad(loss, [*trainer.model.parameters()]))
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("option", ["--steps=0", "--heads=0", "--heads=3"])
def test_refuses_wrong_sizes(example, option, capsys):
    with pytest.raises(SystemExit):
        example.main([option])
    assert "every size must be positive" in capsys.readouterr().err
