"""Draws the benchmark's tables as a bar for each op."""

import math
from statistics import geometric_mean

WIDTH, LEFT, TOP, BOTTOM = 880, 84, 46, 200
LEAST, GREATEST = 0.4, 16


def rows_of(text: str, header: str) -> list[list[str]]:
    """The cells of each table whose first column has that header."""
    tables = [block for block in text.split("\n\n") if block.startswith(f"| {header} |")]
    lines = [line for table in tables for line in table.splitlines()[2:]]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def draw_standard_ops(page: str) -> str:
    cases: dict[str, list[float]] = {}
    for name, *cells in rows_of(page, "Case"):
        ours, *peers = (float(cell.replace(",", "")) for cell in cells[:3] if cell)
        cases.setdefault(name.split()[0], []).append(min(peers) / ours)
    return draw("The standard ops' speed over the faster of PyTorch and NumPy", cases)


def draw_gallery(page: str) -> str:
    cases: dict[str, list[float]] = {}
    section = page.split("\n## The gallery\n")[1].split("\n#")[0]
    for name, _, _, peer, _, ratio in rows_of(section, "Op | Sizes"):
        cases.setdefault(f"{name} ({peer.strip('`')})", []).append(float(ratio))
    return draw("The gallery's speed over each op's fastest peer", cases)


def height_of(ratio: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * math.log(min(ratio, GREATEST) / LEAST) / math.log(
        GREATEST / LEAST
    )


def text(x: float, y: float, content: str, attributes: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def draw(subject: str, cases: dict[str, list[float]]) -> str:
    """`cases` has, for each op, the peer's time over Opsmith's in each of its cases."""
    means = {name: geometric_mean(ratios) for name, ratios in cases.items()}
    ordered = sorted(means.items(), key=lambda pair: -pair[1])
    pitch, level = (WIDTH - LEFT - 10) / len(ordered), height_of(1)
    title = f"{subject}, on two cores: the mean of each op's cases"
    height = BOTTOM + 15 + 4 * max(map(len, cases))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="12" fill="#333">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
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
