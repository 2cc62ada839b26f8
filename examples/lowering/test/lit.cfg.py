# ruff: noqa: F821
"""Runs the RUN lines of each .test file here. lit supplies `config` and `lit_config`."""

import os
from pathlib import Path

import lit.formats

tests = Path(__file__).parent
config.name = "Lowering"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.test_source_root = str(tests)
config.test_exec_root = os.path.abspath(lit_config.params.get("build", "build/lowering"))
config.substitutions.append(("%source", str(tests.parent / "pixels.mlir")))

# The commands are on the caller's PATH. Debian keeps FileCheck and `not` in a folder of LLVM's.
config.environment["PATH"] += os.pathsep + "/usr/lib/llvm-22/bin"

plugin = Path(config.test_exec_root, "libreciprocals.so")
config.substitutions.append(("%plugin", str(plugin)))
if plugin.exists():
    config.available_features.add("plugin")
