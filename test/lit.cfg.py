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
