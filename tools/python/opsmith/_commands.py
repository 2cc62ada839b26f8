"""The commands that a wheel installs. Each hands over to its program in the package."""

import os
import signal
import sys
from typing import NoReturn

from opsmith._native_libraries import PACKAGE


def _become(name: str) -> NoReturn:
    program = PACKAGE / "bin" / name
    if not program.exists():
        sys.exit(f"{name}: error: this install of opsmith is runtime-only, and has no compiler")
    os.environ.setdefault("OPSMITH_PYTHON", sys.executable)  # for a source that is a .py file
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python ignores, and would pass on
    os.execv(program, [name, *sys.argv[1:]])


def opsmith() -> NoReturn:
    _become("opsmith")


def opt() -> NoReturn:
    _become("opsmith-opt")


def lsp_server() -> NoReturn:
    _become("opsmith-lsp-server")
