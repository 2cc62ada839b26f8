"""Continues a text with GPT-2, whose arithmetic is all in the ops of gpt2.mlir."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import opsmith

np = import_module("numpy")
Array: TypeAlias = Any

DEFAULT_MODEL = "distilbert/distilgpt2"
FILES = ["config.json", "tokenizer.json", "model.safetensors"]
# Settings of config.json that change the arithmetic, with the values that gpt2.mlir computes.
FIXED_SETTINGS = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}

ops = opsmith.jit(Path(__file__).with_name("gpt2.mlir"))


class InputError(ValueError):
    """A prompt or a model that cannot be used."""


class Linear:
    """A linear layer. Its weight has a row for each output."""

    def __init__(self, weight: Array, bias: Array | None, int4: bool) -> None:
        self.op = ops.linear_int4 if int4 else ops.linear
        self.weight = ops.quantize(weight) if int4 else (weight,)
        self.bias = bias

    def __call__(self, x: Array, residual: Array | None = None) -> Array:
        return self.op(x, *self.weight, self.bias, residual)


@dataclass(frozen=True)
class LayerNorm:
    weight: Array
    bias: Array
    eps: float

    def __call__(self, x: Array) -> Array:
        return ops.layer_norm(x, self.weight, self.bias, self.eps)


@dataclass(frozen=True)
class Block:
    """One layer of the transformer, with its key-value cache."""

    attention_norm: LayerNorm
    to_qkv: Linear
    from_heads: Linear
    mlp_norm: LayerNorm
    up: Linear
    down: Linear
    keys: Array
    values: Array

    def __call__(self, x: Array, start: int) -> Array:
        qkv = self.to_qkv(self.attention_norm(x))
        x = self.from_heads(ops.attention(qkv, start, self.keys, self.values), residual=x)
        return self.down(ops.gelu(self.up(self.mlp_norm(x))), residual=x)


class Model:
    """GPT-2, from a checkpoint's config and tensors. Its cache holds one text at a time."""

    def __init__(
        self, config: Mapping[str, Any], tensors: Mapping[str, Array], int4: bool = False
    ) -> None:
        for setting, value in FIXED_SETTINGS.items():
            if config.get(setting, value) != value:
                raise InputError(f"the model's {setting} is {config[setting]!r}, not {value!r}")
        width, heads, eps = config["n_embd"], config["n_head"], config["layer_norm_epsilon"]
        if int4 and width % 32:
            raise InputError(f"int4 needs a width that is a multiple of 32, not {width}")
        self.context: int = config["n_positions"]
        self.end_of_text: int | None = config.get("eos_token_id")

        def tensor(name: str) -> Array:
            found = tensors.get(f"transformer.{name}", tensors.get(name))
            if found is None:
                raise InputError(f"the model has no tensor {name}")
            return np.asarray(found, "float32")

        def norm(name: str) -> LayerNorm:
            return LayerNorm(tensor(f"{name}.weight"), tensor(f"{name}.bias"), eps)

        def linear(name: str) -> Linear:
            # A checkpoint has a column for each output.
            return Linear(tensor(f"{name}.weight").T, tensor(f"{name}.bias"), int4)

        cache_shape = (heads, self.context, width // heads)
        self.tokens, self.positions = tensor("wte.weight"), tensor("wpe.weight")
        self.blocks = [
            Block(
                attention_norm=norm(f"h.{layer}.ln_1"),
                to_qkv=linear(f"h.{layer}.attn.c_attn"),
                from_heads=linear(f"h.{layer}.attn.c_proj"),
                mlp_norm=norm(f"h.{layer}.ln_2"),
                up=linear(f"h.{layer}.mlp.c_fc"),
                down=linear(f"h.{layer}.mlp.c_proj"),
                keys=np.zeros(cache_shape, "float32"),
                values=np.zeros(cache_shape, "float32"),
            )
            for layer in range(config["n_layer"])
        ]
        head, weight, bias = self.tokens, tensor("ln_f.weight"), tensor("ln_f.bias")
        if int4:
            head, weight, bias = ops.standardize(head, weight, bias)
        self.final_norm = LayerNorm(weight, bias, eps)
        self.to_logits = Linear(head, None, int4)

    def logits(self, ids: Sequence[int], start: int = 0) -> Array:
        """Scores each token that could follow `ids`, in an array of one row.

        The first of `ids` is at position `start`. Earlier calls must have cached those before it.
        """
        x = ops.embed(np.array(ids, "int64"), start, self.tokens, self.positions)
        for block in self.blocks:
            x = block(x, start)
        return self.to_logits(self.final_norm(x[-1:]))

    def next_token(self, ids: Sequence[int], start: int = 0) -> int:
        return int(ops.argmax(self.logits(ids, start))[0])

    def generate(self, prompt: Sequence[int], count: int) -> Iterator[int]:
        """Yields the likeliest next token `count` times, or up to the one that ends the text."""
        if len(prompt) == 0:
            raise InputError("the prompt is empty")
        if count < 0:
            raise InputError(f"the number of new tokens is negative: {count}")
        if len(prompt) + count > self.context:
            raise InputError(
                f"the prompt's {len(prompt)} tokens and {count} new ones "
                f"do not fit the model's context of {self.context}"
            )
        ids, start = prompt, 0
        for _ in range(count):
            token = self.next_token(ids, start)
            yield token
            if token == self.end_of_text:
                return
            ids, start = [token], start + len(ids)


def find_files(model: str) -> list[Path]:
    """The paths of FILES, in a folder or else downloaded from Hugging Face."""
    folder = Path(model)
    if folder.exists() or model.startswith((".", "/")):
        missing = [name for name in FILES if not (folder / name).is_file()]
        if missing:
            raise InputError(f"{model} is not a model's folder: it lacks {', '.join(missing)}")
        return [folder / name for name in FILES]
    hub = import_module("huggingface_hub")
    try:
        return [Path(hub.hf_hub_download(model, name)) for name in FILES]
    except Exception as error:  # The client's errors have no common base.
        raise InputError(f"{model} is not a folder, and cannot be downloaded: {error}") from error


def load(model: str = DEFAULT_MODEL, int4: bool = False) -> tuple[Model, Any]:
    """Returns the model of that folder or name, and its tokenizer."""
    config_file, tokenizer_file, weights_file = find_files(model)
    tokenizers, safetensors = import_module("tokenizers"), import_module("safetensors.numpy")
    try:
        config = json.loads(config_file.read_bytes())
        tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
        tensors = safetensors.load_file(weights_file)
    except Exception as error:  # The tokenizer raises a bare Exception.
        raise InputError(f"the files of {model} cannot be read: {error}") from error
    return Model(config, tensors, int4), tokenizer


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", help="the text to continue")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add (%(default)s)")
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a folder, or a name on Hugging Face (%(default)s)"
    )
    parser.add_argument("--int4", action="store_true", help="round the weights to 4 bits")
    options = parser.parse_args(arguments)
    try:
        options.prompt.encode()
    except UnicodeEncodeError:
        sys.exit("error: the prompt is not valid Unicode")
    try:
        model, tokenizer = load(options.model, options.int4)
        prompt = tokenizer.encode(options.prompt).ids
        added = list(model.generate(prompt, options.tokens))
    except InputError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}. Run: pip install huggingface_hub safetensors tokenizers")
    print(tokenizer.decode(prompt + added))


if __name__ == "__main__":
    main()
