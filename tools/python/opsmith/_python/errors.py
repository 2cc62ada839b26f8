"""Errors that show a line of the user's Python."""

import ast
import linecache
from collections.abc import Sequence
from dataclasses import dataclass
from types import FrameType

from opsmith._errors import CompileError


class Refusal(Exception):
    """The Python being read is not supported. `Reader.at` catches this, and adds the line."""


@dataclass(frozen=True)
class File:
    name: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Place:
    file: File
    node: ast.expr | ast.stmt | ast.arg
    caller: "Place | None" = None  # where the helper that holds the node was called

    def __str__(self) -> str:
        return f"{self.file.name}:{self.node.lineno}"

    def quote(self) -> str:
        """The line, with the node underlined. Python counts columns in bytes."""
        line = self.file.lines[self.node.lineno - 1].rstrip().encode()
        end = self.node.end_col_offset if self.node.end_lineno == self.node.lineno else None
        before, marked = line[: self.node.col_offset], line[self.node.col_offset : end]
        indent = len(before.decode(errors="replace").lstrip())
        width = max(len(marked.decode(errors="replace")), 1)
        return f"    {line.decode().lstrip()}\n    {' ' * indent}{'^' * width}"

    def error(self, message: str) -> CompileError:
        text, caller = f"{self}: error: {message}\n{self.quote()}", self.caller
        while caller:
            text, caller = f"{text}\n{caller}: note: called here\n{caller.quote()}", caller.caller
        return CompileError(text)


def place_of(frame: FrameType) -> Place | None:
    """The line that a frame is running, if Python has its source."""
    name, number = frame.f_code.co_filename, frame.f_lineno
    lines = linecache.getlines(name, frame.f_globals)
    if not 0 < number <= len(lines):
        return None
    indent = len(lines[number - 1]) - len(lines[number - 1].lstrip())
    return Place(File(name, lines), ast.Pass(lineno=number, col_offset=indent))
