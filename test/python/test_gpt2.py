"""examples/gpt2 with a tiny model of random weights, against NumPy."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT

WIDTH, HEADS, LAYERS, CONTEXT, VOCABULARY = 96, 4, 2, 48, 131
CONFIG = {
    "n_embd": WIDTH,
    "n_head": HEADS,
    "n_layer": LAYERS,
    "n_positions": CONTEXT,
    "layer_norm_epsilon": 1e-5,
}
LINEAR = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}


@pytest.fixture(scope="module")
def gpt2():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples/gpt2/gpt2.py")))


@pytest.fixture
def tensors(rng):
    shapes = {"wte.weight": (VOCABULARY, WIDTH), "wpe.weight": (CONTEXT, WIDTH)}
    norms = ["ln_f"]
    for layer in range(LAYERS):
        norms += [f"h.{layer}.ln_1", f"h.{layer}.ln_2"]
        for name, (inputs, outputs) in LINEAR.items():
            shapes[f"h.{layer}.{name}.weight"] = (inputs * WIDTH, outputs * WIDTH)
            shapes[f"h.{layer}.{name}.bias"] = (outputs * WIDTH,)
    drawn = {name: rng.normal(0, 0.15, shape) for name, shape in shapes.items()}
    for name in norms:
        drawn[f"{name}.weight"], drawn[f"{name}.bias"] = rng.normal([[1], [0]], 0.15, (2, WIDTH))
    return {name: values.astype("float32") for name, values in drawn.items()}


def standardized(gpt2, tensors):
    """With the logits' weight and the last norm as int4 has them before it rounds."""
    results = gpt2.ops.standardize(
        *(tensors[n] for n in ["wte.weight", "ln_f.weight", "ln_f.bias"])
    )
    return tensors | dict(zip(["head", "ln_f.weight", "ln_f.bias"], results, strict=True))


def rounded_to_int4(weight):
    groups = weight.reshape(len(weight), -1, 32)
    farthest = np.take_along_axis(groups, abs(groups).argmax(-1)[..., None], -1)
    scales = (farthest / -8).astype("float16").astype("float32")
    steps = np.divide(groups, scales, out=np.zeros_like(groups), where=scales != 0)
    return (steps.round().clip(-8, 7) * scales).reshape(weight.shape)


def reference(tensors, ids, int4):
    """The logits after each token, in float64 and with no cache."""
    rounded = rounded_to_int4 if int4 else np.asarray

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def linear(x, name):
        return x @ rounded(tensors[f"{name}.weight"].T).T + tensors[f"{name}.bias"]

    n = len(ids)
    x = tensors["wte.weight"][ids].astype("float64") + tensors["wpe.weight"][:n]
    for h in [f"h.{layer}" for layer in range(LAYERS)]:
        qkv = linear(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn")
        q, k, v = qkv.reshape(n, 3, HEADS, -1).transpose(1, 2, 0, 3)
        shares = np.tril(np.exp(q @ k.swapaxes(1, 2) / np.sqrt(WIDTH // HEADS)))
        heads = shares @ v / shares.sum(-1, keepdims=True)
        x = x + linear(heads.swapaxes(0, 1).reshape(n, WIDTH), f"{h}.attn.c_proj")
        u = linear(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        u = u / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3)))
        x = x + linear(u, f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ rounded(tensors.get("head", tensors["wte.weight"])).T


@pytest.mark.parametrize("int4", [False, True])
def test_logits_with_and_without_the_cache(rng, gpt2, tensors, int4):
    ids = rng.integers(VOCABULARY, size=CONTEXT).tolist()
    expected = reference(standardized(gpt2, tensors) if int4 else tensors, ids, int4)
    cached, recomputing = (gpt2.Model(CONFIG, tensors, int4) for _ in range(2))
    start = 0
    for end in [7, 8, 9, 12, CONTEXT - 1, CONTEXT]:
        logits = cached.logits(ids[start:end], start)
        np.testing.assert_allclose(logits[0], expected[end - 1], atol=1e-4)
        np.testing.assert_allclose(logits, recomputing.logits(ids[:end]), atol=1e-4)
        start = end


@pytest.mark.parametrize("int4", [False, True])
def test_tokens(rng, gpt2, tensors, int4):
    model = gpt2.Model(CONFIG, {f"transformer.{name}": t for name, t in tensors.items()}, int4)
    tensors = standardized(gpt2, tensors) if int4 else tensors
    # Each text finds the cache full of the one before.
    for length in [20, 1, CONTEXT - 1]:
        prompt = rng.integers(VOCABULARY, size=length).tolist()
        added = list(model.generate(prompt, CONTEXT - length))
        assert (
            added == reference(tensors, prompt + added, int4).argmax(-1)[length - 1 : -1].tolist()
        )


def test_the_end_of_the_text_stops_it(gpt2, tensors):
    added = list(gpt2.Model(CONFIG, tensors).generate([1, 2], 10))
    model = gpt2.Model(CONFIG | {"eos_token_id": added[4]}, tensors)
    assert list(model.generate([1, 2], 10)) == added[: added.index(added[4]) + 1]


def test_standardize_only_shifts_the_logits(gpt2, tensors):
    tensors["wte.weight"][:, 5] = 0.25
    changed = standardized(gpt2, tensors)
    np.testing.assert_allclose(changed["head"].mean(0), 0, atol=1e-5)
    np.testing.assert_allclose(changed["head"].std(0), np.arange(WIDTH) != 5, atol=1e-5)
    shifts = reference(changed, [3, 1, 4], False) - reference(tensors, [3, 1, 4], False)
    np.testing.assert_allclose(shifts.std(-1), 0, atol=1e-5)


def test_quantize(rng, gpt2):
    weight = rng.normal(size=(5, 96)).astype("float32")
    weight[0, :32], weight[1, 32:64] = 0, 1e-12
    codes, scales = gpt2.ops.quantize(weight)
    steps = np.concatenate([codes & 15, codes >> 4], -1).astype("float32") - 8
    np.testing.assert_array_equal(
        (steps * scales[..., None]).reshape(5, 96), rounded_to_int4(weight)
    )


@pytest.mark.parametrize(
    "prompt, count, message",
    [
        ([], 1, "the prompt is empty"),
        ([1], -1, "negative"),
        ([1] * 40, 9, "40 tokens and 9 new ones do not fit the model's context of 48"),
    ],
)
def test_bad_prompts(gpt2, tensors, prompt, count, message):
    with pytest.raises(gpt2.InputError, match=message):
        list(gpt2.Model(CONFIG, tensors).generate(prompt, count))


def test_a_prompt_that_is_not_text(gpt2, tmp_path):
    with pytest.raises(SystemExit, match="not valid Unicode"):
        gpt2.main(["\udcff", "--model", str(tmp_path)])


def test_bad_models(gpt2, tensors, tmp_path):
    with pytest.raises(gpt2.InputError, match="model_type is 'bert', not 'gpt2'"):
        gpt2.Model(CONFIG | {"model_type": "bert"}, tensors)
    with pytest.raises(gpt2.InputError, match="no tensor h.2.ln_1.weight"):
        gpt2.Model(CONFIG | {"n_layer": 3}, tensors)
    with pytest.raises(gpt2.InputError, match="multiple of 32, not 48"):
        gpt2.Model(CONFIG | {"n_embd": 48}, tensors, int4=True)
    (tmp_path / "config.json").touch()
    with pytest.raises(SystemExit, match="it lacks tokenizer.json, model.safetensors"):
        gpt2.main(["Hello", "--model", str(tmp_path)])
    with pytest.raises(SystemExit, match="absent is not a model's folder"):
        gpt2.main(["Hello", "--model", str(tmp_path / "absent")])
