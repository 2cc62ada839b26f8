# ruff: noqa: F821
import os
import shutil
import sys
from pathlib import Path

import lit.formats

config.name = "Opsmith"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "python", "torch", "wheel"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.build, "test")
config.substitutions += [("%project", config.project), ("%build", config.build)]
config.substitutions.append(("%python", f"'{sys.executable}'"))
config.substitutions.append(
    ("%replay", f"'{sys.executable}' '{config.project}/test/generated/run.py' --replay")
)
config.environment["OPSMITH_BUILD"] = config.build
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build, "bin"), config.llvm_tools, os.environ["PATH"]]
)
config.environment["OPSMITH_CACHE_MB"] = "0"

if ptxas := shutil.which("ptxas"):
    toolkit = Path(ptxas).resolve().parents[1]
    config.substitutions.append(("%toolkit", str(toolkit)))
    config.available_features.add("toolkit")
    if (toolkit / "include/cuda.h").exists():
        config.available_features.add("cuda.h")
config.substitutions.append(
    ("%to-loops", "--opsmith-inline --opsmith-check-accesses --opsmith-form-loops")
)

# `tools/dev cuda` puts these here.
cuda = Path(config.build, "cuda")
includes = ["cutlass_library/source/include", "nvidia/cu13/include", "nvidia/cu13/include/cccl"]
config.substitutions.append(("%cute-includes", " ".join(f"-I{cuda / each}" for each in includes)))
config.substitutions.append(("%llvm", str(Path(config.llvm_tools).parent)))
if all((cuda / each).exists() for each in includes):
    config.available_features.add("cute")
if (nvdisasm := cuda / "nvidia/cu13/bin/nvdisasm").exists():
    config.substitutions.append(("%nvdisasm", str(nvdisasm)))
    config.available_features.add("nvdisasm")
