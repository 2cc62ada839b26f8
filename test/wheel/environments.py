"""New virtual environments, and the wheels that pip builds for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from commands import output_of

ROOT = Path(__file__).parents[2]
# A call of the tutorial's op, which gives 6.
TRIL = "tril(np.ones((3, 3))).sum()"


def build_wheel(folder, source, *definitions):
    options = [f"--config-settings=cmake.define.{each}" for each in definitions]
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, *options, source)
    (wheel,) = folder.glob("opsmith-*.whl")
    return wheel


class Environment:
    """Its commands run in `folder`, beside a source named "my ops.mlir"."""

    def __init__(self, folder, *requirements, python=sys.executable):
        self.folder, self.bin = folder, folder / "a venv/bin"
        self.variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        shutil.copy(ROOT / "examples/tutorial.mlir", folder / "my ops.mlir")
        output_of(python, "-m", "venv", self.bin.parent)
        self.output("pip", "install", *requirements)
        (self.site,) = self.bin.parent.glob("lib/python*/site-packages")

    def run(self, program, *arguments, **variables):
        return subprocess.run(
            [self.bin / program, *arguments],
            cwd=self.folder,
            env=self.variables | variables,
            capture_output=True,
            text=True,
        )

    def output(self, *command, **variables):
        done = self.run(*command, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, program, **variables):
        return self.output("python", "-c", "import numpy as np, opsmith\n" + program, **variables)
