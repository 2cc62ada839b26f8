"""Writes the files that are derived from others: the references, the chart and the ops' stubs."""

import argparse
import sys
from pathlib import Path

import chart
import references
import stubs

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if one is out of date instead")
    checks = parser.parse_args().check
    benchmarks = (ROOT / "docs/reference/benchmarks.md").read_text()
    files = {
        "docs/internals/ir.md": references.dialect(ROOT),
        "docs/internals/passes.md": references.passes(ROOT),
        "docs/reference/signatures.md": references.ops(),
        "docs/speed.svg": chart.draw_standard_ops(benchmarks),
        "docs/gallery.svg": chart.draw_gallery(benchmarks),
        "tools/python/opsmith/ops.pyi": stubs.of_module("opsmith.ops"),
        "tools/python/opsmith/gallery.pyi": stubs.of_module("opsmith.gallery"),
    }
    for name, text in files.items():
        if not checks:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date; run tools/dev docs")


if __name__ == "__main__":
    main()
