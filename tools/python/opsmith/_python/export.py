"""Writes the source of a Python file's ops, for `opsmith compile ops.py` and the other commands."""

import contextlib
import runpy
import sys
from pathlib import Path

from opsmith._errors import CompileError
from opsmith._library import Origin
from opsmith._native import Op
from opsmith._python.definition import Definition, Listing, explain, list_origins, list_source

_MODULE = "__opsmith__"


def list_file(path: str) -> Listing:
    """The ops that the file defines, but for those whose variable starts with an underscore."""
    sys.path.insert(0, str(Path(path).resolve().parent))
    sys.argv = [path]
    try:
        names = runpy.run_path(path, run_name=_MODULE)
    except SystemExit:
        advice = "put what it runs under if __name__ == '__main__'"
        raise CompileError(f"{path}: error: it exits before its end; {advice}") from None
    found: dict[str, Definition] = {}
    for name, thing in names.items():
        if isinstance(thing, Op) and getattr(thing, "__module__", "") == _MODULE and name[0] != "_":
            own = thing._definition
            known = found.setdefault(own.name, own)
            if own.overloads[: len(known.overloads)] == known.overloads and own.overloads:
                found[own.name] = own  # It has more overloads.
            elif (
                known.overloads[: len(own.overloads)] != own.overloads
                or not own.overloads
                and own is not known
            ):
                raise CompileError(f"{path}: error: two of its ops are called '{own.name}'")
    if not found:
        raise CompileError(f"{path}: error: it defines no op with @opsmith.op")
    for each in found.values():
        each.check_compilable()
    return list_source(list(found.values()))


def main(path: str, output: str, origins: str) -> None:
    try:
        # The command may be printing code.
        with contextlib.redirect_stdout(sys.stderr):
            listing = list_file(path)
        text = "".join(f"{line}\n" for line, _ in listing).encode()
        origin = Origin([(b"<python>", text)])
        origin.explain = lambda message: explain(message, listing)
        origin.compile()
    except CompileError as error:
        sys.exit(str(error))
    Path(output).write_bytes(text)
    Path(origins).write_text(list_origins(listing))
