"""Draws the benchmark's tables as a bar for each op."""

import math
from statistics import geometric_mean

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 840, 260, 44, 46, 200
LEAST, GREATEST = 0.4, 16


def ratios(page: str) -> dict[str, float]:
    """For each op, the mean over its cases of the best peer's time over Opsmith's."""
    tables = [block for block in page.split("\n\n") if block.startswith("| Case |")]
    lines = [line for table in tables for line in table.splitlines()[2:]]
    cases: dict[str, list[float]] = {}
    for line in lines:
        name, *cells = (cell.strip() for cell in line.split("|")[1:5])
        ours, *peers = (float(cell.replace(",", "")) for cell in cells if cell)
        cases.setdefault(name.split()[0], []).append(min(peers) / ours)
    return {name: geometric_mean(values) for name, values in cases.items()}


def height_of(ratio: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * math.log(ratio / LEAST) / math.log(GREATEST / LEAST)


def text(x: float, y: float, content: str, attributes: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def draw(page: str) -> str:
    ordered = sorted(ratios(page).items(), key=lambda pair: -pair[1])
    pitch, level = (WIDTH - LEFT - 10) / len(ordered), height_of(1)
    title = "Speed over the faster of PyTorch and NumPy, on two cores: the mean of each op's cases"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#333">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 22, title, 'font-size="14"'),
    ]
    for mark in (0.5, 1, 2, 4, 8, 16):
        y, colour = height_of(mark), "#333" if mark == 1 else "#e4e4e4"
        parts.append(f'<path d="M{LEFT} {y:.0f}H{WIDTH - 10}" stroke="{colour}"/>')
        parts.append(text(LEFT - 6, y + 4, f"{mark}×", 'text-anchor="end"'))
    for number, (name, ratio) in enumerate(ordered):
        x, y = LEFT + pitch * (number + 0.5), height_of(ratio)
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        parts += [
            f'<path d="M{x:.0f} {level:.0f}V{y:.0f}" stroke="{colour}" '
            f'stroke-width="{pitch * 0.7:.0f}"/>',
            text(x, min(y, level) - 4, f"{ratio:.1f}", 'text-anchor="middle"'),
            text(
                0,
                0,
                name,
                f'text-anchor="end" transform="translate({x + 4:.0f} {BOTTOM + 4}) rotate(-45)"',
            ),
        ]
    return "\n".join([*parts, "</svg>\n"])
