"""The text of a def: its lines, each with the Python that it came from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from opsmith._python.errors import Place

WIDTH = 100


@dataclass(eq=False)
class Line:
    """A statement, or the head of a block. One without a text is left out."""

    text: str
    place: Place
    body: list["Line"] | None = None
    otherwise: list["Line"] | None = None
    joint: str = "else"  # what stands between the two blocks


def quote(text: str) -> str:
    """A string of the dialect. Whatever the text holds, it stays one string on one line."""

    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="replace"))

    plain = re.sub(r'[\\"\x01-\x1f\x7f\ud800-\udfff]', escape, text.replace("\0", "?"))
    return f'"{plain}"'


def wrap(text: str, indent: int) -> Iterator[str]:
    """Breaks a long line after an operator or a comma, where a line break ends no formula."""
    while indent + len(text) > WIDTH and '"' not in text:
        ends = [x.end() for x in re.finditer(r"(?:,| [-+*/=]) ", text[: WIDTH - indent + 1])]
        if not ends:
            break
        # Among the breaks that fill at least half the line, prefer the one in the fewest brackets.
        depths = {
            end: sum(map(text[:end].count, "([")) - sum(map(text[:end].count, ")]")) for end in ends
        }
        end = max(ends, key=lambda end: (end > WIDTH / 2, -depths[end], end))
        yield " " * indent + text[: end - 1]
        text = "    " + text[end:]
    yield " " * indent + text


def render(lines: list[Line], indent: int) -> Iterator[tuple[str, Place]]:
    margin = " " * indent
    for line in lines:
        if line.body is None:
            yield from ((part, line.place) for part in wrap(line.text, indent) if line.text)
            continue
        yield f"{margin}{line.text} {{", line.place
        yield from render(line.body, indent + 2)
        if line.otherwise:
            yield f"{margin}}} {line.joint} {{", line.place
            yield from render(line.otherwise, indent + 2)
        yield f"{margin}}}", line.place


def rename(lines: list[Line], old: str, new: str) -> None:
    for line in lines:
        line.text = re.sub(rf"{old}\b", new, line.text)
        rename([*(line.body or ()), *(line.otherwise or ())], old, new)
