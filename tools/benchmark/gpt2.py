"""Checks that examples/gpt2 gives the tokens of transformers, and times the two."""

import argparse
import math
import os
import runpy
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from race import keep_freed_memory, race, worker
from timing import best_seconds

EXAMPLE = Path(__file__).parents[2] / "examples/gpt2/gpt2.py"
MODEL = "distilbert/distilgpt2"
LIBRARIES = ["float32", "int4", "transformers"]
PROMPTS = [
    "Hello",
    "The best way to learn a language is",
    "In 1969, two astronauts landed on the Moon. The first thing that they",
    "def fibonacci(n):\n    if n < 2:",
    "Zoë paid €3 for a café au lait, and",
    "A compiler reads a program, checks it, and turns it into machine code. " * 20 + "However,",
]
CHECKED_TOKENS = 32
# A phase, and the number of tokens in the prompt.
CASES = [("prefill", 128), ("prefill", 512), ("decode", 128), ("decode", 512)]
DECODED_TOKENS = 16

# Takes tokens and the position of the first, and returns the likeliest next token.
Step = Callable[[list[int], int], int]


@cache
def example(library: str) -> Any:
    """The example's model and tokenizer."""
    return runpy.run_path(str(EXAMPLE))["load"](MODEL, int4=library == "int4")


@cache
def peer() -> Any:
    transformers = import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32").eval()


def step_of(library: str) -> Step:
    """Like the example, transformers keeps a cache and computes only the last position's logits.

    It is called directly, since its `generate` adds time to each token.
    """
    if library != "transformers":
        ours: Step = example(library)[0].next_token
        return ours
    torch, past = import_module("torch"), None
    # The cache's name depends on the version of transformers.
    name = "cache" if "cache" in signature(peer().forward).parameters else "past_key_values"

    def step(ids: list[int], start: int) -> int:
        nonlocal past
        with torch.inference_mode():
            past = past if start else None
            out = peer()(torch.tensor([ids]), logits_to_keep=1, **{name: past})
            past = out[name]
            return int(out.logits[0, -1].argmax())

    return step


def continuation(library: str, prompt: str) -> list[int]:
    """The prompt's tokens and the new ones, by each library's own tokenizer and loop."""
    if library != "transformers":
        model, tokenizer = example(library)
        ids = tokenizer.encode(prompt).ids
        return [*ids, *model.generate(ids, CHECKED_TOKENS)]
    tokenizer = import_module("transformers").AutoTokenizer.from_pretrained(MODEL)
    inputs = tokenizer(prompt, return_tensors="pt")
    return list(
        peer().generate(**inputs, max_new_tokens=CHECKED_TOKENS, do_sample=False)[0].tolist()
    )


def check_tokens() -> None:
    for prompt in PROMPTS:
        ours, theirs = (
            worker(library).submit(continuation, library, prompt).result()
            for library in ["float32", "transformers"]
        )
        if ours != theirs:
            sys.exit(f"the tokens differ for {prompt!r}:\n{ours}\n{theirs}")
    print(f"float32 gives the tokens of transformers for all {len(PROMPTS)} prompts.\n")


def time_case(library: str, number: int) -> tuple[float, None]:
    """The seconds for the whole prompt, or for each token after it."""
    phase, length = CASES[number]
    step, prompt = step_of(library), [997 * place % 50000 for place in range(length)]
    if phase == "prefill":
        return best_seconds(lambda: step(prompt, 0), budget=0.5), None
    best = math.inf
    for _ in range(2):
        token = step(prompt, 0)
        began = time.perf_counter()
        for start in range(length, length + DECODED_TOKENS):
            token = step([token], start)
        best = min(best, (time.perf_counter() - began) / DECODED_TOKENS)
    return best, None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    threads = str(parser.parse_args().threads)
    os.environ.update(OMP_NUM_THREADS=threads, MKL_NUM_THREADS=threads)
    keep_freed_memory()
    check_tokens()
    print(f"Threads: {threads}. A time for decode is for one token.\n")
    print("| Case | float32 ms | int4 ms | transformers ms | float32 speedup | int4 speedup |")
    print("|---|--:|--:|--:|--:|--:|")
    for number, (phase, length) in enumerate(CASES):
        seconds, _ = race(time_case, number, LIBRARIES)
        cells = [f"{seconds[name] * 1e3:.1f}" for name in LIBRARIES]
        cells += [f"{seconds['transformers'] / seconds[name]:.2f}" for name in LIBRARIES[:2]]
        print(f"| {phase}, prompt of {length} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
