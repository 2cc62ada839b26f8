"""Plants faults in a copy of the JIT, one at a time, and sees that the quick run catches each."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from devices import BUILD

HERE = Path(__file__).parent
FAULTS = {
    "an off-by-one in guard splitting": (
        "codegen/cpu/vector/SplitGuards.cpp",
        "(start <= high).select(through, 0)",
        "(start < high).select(through, 0)",
    ),
    "a dropped zero-size identity": (
        "compiler/entry/ZeroSizePaths.cpp",
        "    explain(statement);",
        """for (Operation *scope : statement.getScopes())
             if (isa<ReduceOp>(scope) && !statement.getItemAxis())
               work = work & emitExpr(top, areNonEmpty(axesAround(scope)));""",
    ),
    "a 32-bit offset": (
        "codegen/common/Memory.cpp",
        "b(offset).to(shaped(b.getI64Type()))",
        "b(offset).to(shaped(b.getI32Type()))",
    ),
}


def command_for(target, output):
    listed = ["ninja", "-C", BUILD, "-t", "commands", "-s", target]
    words = shlex.split(
        subprocess.check_output(listed, text=True).split("&&")[target.endswith(".1")]
    )
    words[words.index("-o") + 1] = output
    return words


def build_jit(folder, file, right, wrong):
    text = (HERE.parents[1] / file).read_text()
    assert text.count(right) == 1, f"{file} has changed, so the fault needs another place"
    (folder / "planted.cpp").write_text(text.replace(right, wrong))
    command = command_for(f"{HERE.parents[1] / file}^", folder / "planted.o")
    command[command.index("-MF") + 1], command[-1] = folder / "planted.d", folder / "planted.cpp"
    subprocess.run(command, cwd=BUILD, check=True)
    # planted.o defines every symbol of the original object, so the linker does not take the
    # original from its archive.
    compiler, *rest = command_for("lib/libopsmith_jit.so.1", folder / "jit.so")
    subprocess.run([compiler, folder / "planted.o", *rest], cwd=BUILD, check=True)
    return folder / "jit.so"


def is_caught(name):
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        environment = os.environ | {"OPSMITH_JIT": str(build_jit(folder, *FAULTS[name]))}
        command = [sys.executable, HERE / "run.py", "--failures", folder]
        subprocess.run(command, env=environment, check=False)
        for path in sorted(folder.glob("*.mlir"))[:1]:
            print(path.read_text(), flush=True)
            replay = [*command, "--replay", path]
            # The shrunk test fails with the fault, and passes without it.
            return subprocess.call(replay, env=environment) and not subprocess.call(replay)
    return False


missed = [name for name in FAULTS if not is_caught(name)]
sys.exit("missed: " + ", ".join(missed) if missed else 0)
